objects:
  - cluster/crds.yaml
  - PipelineRun ci/build-1: &run
      labels: {tekton.dev/pipeline: build}
      status: {completionTime: $now, conditions: [{type: Succeeded, status: "True"}]}
    PipelineRun ci/build-2: *run
    PipelineRun ci/build-3: *run
    PipelineRun ci/build-4: *run
    PipelineRun ci/build-5: *run
    PipelineRun ci/build-6:
      <<: *run
      status: {completionTime: $now, conditions: [{type: Succeeded, status: "False"}]}
    PipelineRun ci/build-7: {<<: *run, status: {conditions: [{type: Succeeded, status: Unknown}]}}
    PipelineRun ci/build-0: {labels: {tekton.dev/pipeline: build}}
    PipelineRun ci/audit-1: {<<: *run, labels: {tekton.dev/pipeline: audit}}
    PipelineRun ci/ad-hoc: {<<: *run, labels: {started-by: hand}}
    PipelineRun release/build-1: *run

tests:
  - name: five finished runs stay for each pipeline and namespace; unfinished ones are not counted
    steps:
      - advance: 59m
      - actions: []
      - advance: 30d
      - actions: [delete PipelineRun ci/build-1]
      - patch:
          PipelineRun ci/build-7:
            status: {completionTime: $now, conditions: [{type: Succeeded, status: "True"}]}
      - actions: [delete PipelineRun ci/build-2]
