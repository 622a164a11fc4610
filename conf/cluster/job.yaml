defaults: [existing, _self_]
_target_: harness.sweep.clusters.Job
address: ???  # the dashboard's http://host:8265
detach: false  # return once the job is submitted
folder: null  # where the head keeps results when it cannot see `out`; ~/carleman-results
