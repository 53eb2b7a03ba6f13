name: adapt check
description: Check that every label reaches the loss as the class that you meant. Findings appear on their lines.
branding: {icon: tag, color: yellow}

inputs:
  targets:
    description: >-
      Configs, data.yaml files, scripts, notebooks or folders, one on each line. `*` and `**` match files.
      If left out, the targets under [tool.adapt] in pyproject.toml are checked.
    default: ""
  options:
    description: Further options of `adapt check`, such as `--config-only --strict`. Quotes group words; nothing is expanded.
    default: ""
  working-directory:
    description: The folder that training runs in.
    default: .
  sarif-file:
    description: Also write the report to this file, for code scanning. The path starts from the workspace.
    default: ""

outputs:
  status:
    description: The exit status of `adapt check`. 0 is no error, 1 an error, and 2 a target that could not be checked.
    value: ${{ steps.check.outputs.status }}

# Inputs reach the shell only as variables, so none can become a command.
# -I keeps Python from importing modules of the repository that is being checked.
runs:
  using: composite
  steps:
    - name: Install adapt in an environment of its own
      id: install
      shell: bash
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/classadapt.XXXXXX")
        python3 -I -m venv "$folder"
        if [ "$RUNNER_OS" = Windows ]; then python="$folder/Scripts/python.exe"; else python="$folder/bin/python"; fi
        "$python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "python=$python" >> "$GITHUB_OUTPUT"
    - name: Check
      id: check
      shell: bash
      env:
        ACTION_PYTHON: ${{ steps.install.outputs.python }}
        INPUT_TARGETS: ${{ inputs.targets }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        "$ACTION_PYTHON" -I "$GITHUB_ACTION_PATH/scripts/github_action.py"
