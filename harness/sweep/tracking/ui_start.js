// What the MLflow UI takes from the browser's storage alone, and no tag or address can set.
(() => {
  // Else a new browser shows each run as a GenAI evaluation, and a chat panel over the table.
  localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
  localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] ??= "true";

  // The UI applies a saved view once, and then writes the view's order into the address. After Back
  // or a reload it sees that order, and takes its columns and charts from the storage instead. So
  // until the reader's next click, the storage answers with the view that the address names.
  let hasReturned = true;
  addEventListener("popstate", () => { hasReturned = true; }, true);
  addEventListener("pointerdown", () => { hasReturned = false; }, true);

  function savedView(experiment, key) {
    const request = new XMLHttpRequest(); // the storage cannot wait for an answer
    request.open("GET", `ajax-api/2.0/mlflow/experiments/get?experiment_id=${experiment}`, false);
    request.send();
    const tags = JSON.parse(request.responseText).experiment?.tags ?? [];
    const tag = tags.find((each) => each.key === `mlflow.sharedViewState.${key}`);
    const state = tag && JSON.parse(tag.value).state;
    return state?.startsWith("{") ? state : null; // one that a user saved is compressed
  }

  const stored = Storage.prototype.getItem;
  Storage.prototype.getItem = function getItem(name) {
    const experiment = `${name}`.match(/-ExperimentPage-\["(\d+)"\]/)?.[1];
    const key = new URLSearchParams(location.hash.split("?")[1]).get("viewStateShareKey");
    return (experiment && key && hasReturned && savedView(experiment, key)) || stored.call(this, name);
  };
})();
