name: probebench
description: Fail a change that would get its pods restarted, and put the reason and the fix in the job summary.
branding:
  icon: activity
  color: blue

inputs:
  config:
    description: The config file, or several, one on each line.
    default: ""
  args:
    description: Targets and flags, which override the config file. Quotes group words; nothing is expanded.
    default: ""
  command:
    description: run, lint, probe or report.
    default: run
  working-directory:
    description: Where to run.
    default: .

outputs:
  verdict:
    description: pass, fail, inconclusive, or error for bad usage or input.
    value: ${{ steps.probebench.outputs.verdict }}
  reports:
    description: A folder with the report as run.json, run.html, run.md, run.xml and run.sarif. With several configs, each service has its own, such as run.api.json, and run.md sums them up.
    value: ${{ steps.probebench.outputs.reports }}

runs:
  using: composite
  steps:
    # Inputs reach the script as variables, so that none is ever read as shell text.
    - id: probebench
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PROBEBENCH_COMMAND: ${{ inputs.command }}
        PROBEBENCH_CONFIG: ${{ inputs.config }}
        PROBEBENCH_ARGS: ${{ inputs.args }}
      run: exec bash "$GITHUB_ACTION_PATH/action.sh"
