# Copy this to .github/workflows/nightly.yml. GitHub then reports each night that fails.
# To move the baseline, start the workflow by hand and tick "accept".
name: nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Make this night the baseline
        type: boolean
        default: false

permissions:
  contents: read

# The harness's own lock holds on one machine alone.
concurrency:
  group: carleman-nightly
  cancel-in-progress: false

jobs:
  nightly:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      # A cache is never overwritten, so each night saves its own and restores the newest.
      - name: Restore the store
        id: store
        uses: actions/cache/restore@v5
        with:
          path: ~/carleman-store
          key: carleman-store-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: carleman-store-

      # GitHub drops a cache after a week without use. A night that then pinned itself would hide
      # whatever got worse in that week.
      - name: Refuse to lose the baseline unnoticed
        if: steps.store.outputs.cache-matched-key == '' && github.run_number > 1 && !inputs.accept
        run: |
          echo "::error::The store is gone. Start the workflow by hand, with accept, to pin a new baseline."
          exit 1

      # Hosted runners differ in name and processor, and their times are compared only with --any-host.
      - name: Run the night
        id: night
        env:
          ACCEPT: ${{ inputs.accept && '--accept' || '' }}
        run: >-
          scripts/carleman nightly --any-host ${ACCEPT:+"$ACCEPT"}
          "out=$RUNNER_TEMP/night" "tracking.uri=sqlite:///$HOME/carleman-store/mlflow.db"

      - name: Show the verdict
        if: ${{ !cancelled() && steps.night.outcome != 'skipped' }}
        run: cat "$RUNNER_TEMP/night/verdict.md" >>"$GITHUB_STEP_SUMMARY"

      - name: Save the store
        if: ${{ !cancelled() && steps.night.outcome != 'skipped' }}
        uses: actions/cache/save@v5
        with:
          path: ~/carleman-store
          key: ${{ steps.store.outputs.cache-primary-key }}

      - name: Keep the night's results
        if: ${{ !cancelled() && steps.night.outcome != 'skipped' }}
        uses: actions/upload-artifact@v6
        with:
          name: night-${{ github.run_attempt }}
          path: ${{ runner.temp }}/night
