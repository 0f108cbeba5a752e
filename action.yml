name: Ordino check
description: Finds the hazards in the order of saved Terraform, OpenTofu or Ordino plans.

inputs:
  plans:
    description: Saved plans, one path or glob to a line, relative to the workspace.
    default: tfplan
  fail-on:
    description: The least that fails the step, `error`, `warning` or `repaired`.
    default: error

outputs:
  status:
    description: 0 if the plans are clean, 1 if one could not be checked, 2 for a hazard.
    value: ${{ steps.check.outputs.status }}
  markdown:
    description: The path of the report as a pull-request comment.
    value: ${{ steps.check.outputs.markdown }}
  sarif:
    description: The path of the report as SARIF.
    value: ${{ steps.check.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false

    - id: install
      name: Install Ordino
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # Isolated, so that no file in the repository under check is imported in place of pip.
        "$PYTHON" -I -m venv "$RUNNER_TEMP/ordino"
        "$RUNNER_TEMP/ordino/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"

    - id: check
      name: Check the plans
      shell: bash
      env:
        PLANS: ${{ inputs.plans }}
        FAIL_ON: ${{ inputs.fail-on }}
      run: |
        plans=()
        while read -r line; do
          line=${line%$'\r'}
          [[ -n $line ]] || continue
          [[ $line == /* ]] || line=./$line
          if [[ ! -e $line ]] && found=$(compgen -G "$line"); then
            while IFS= read -r plan; do plans+=("$plan"); done < <(sort <<<"$found")
          else
            # A name that matches nothing goes through as well, to be reported as missing.
            plans+=("$line")
          fi
        done <<<"$PLANS"
        if ((${#plans[@]} == 0)); then
          echo "::error::The input 'plans' is empty. Give the path of a saved plan."
          exit 1
        fi

        check() { "$RUNNER_TEMP/ordino/bin/ordino" check "-fail-on=$FAIL_ON" "$@" "${plans[@]}"; }
        reports=$(mktemp -d "$RUNNER_TEMP/ordino-report.XXXXXX")
        status=0
        # The runner would obey a workflow command in a resource's key.
        resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$resume"
        check 2>&1 || status=$?
        check -markdown >"$reports/ordino.md" 2>/dev/null || true
        check -sarif >"$reports/ordino.sarif" 2>/dev/null || true
        echo "::$resume::"

        cat "$reports/ordino.md" >>"$GITHUB_STEP_SUMMARY"
        {
          echo "status=$status"
          if [[ -s $reports/ordino.md ]]; then echo "markdown=$reports/ordino.md"; fi
          if [[ -s $reports/ordino.sarif ]]; then echo "sarif=$reports/ordino.sarif"; fi
        } >>"$GITHUB_OUTPUT"
        exit "$status"
