name: Check machine configuration
description: Tells whether a change breaks an OpenShift node, and which pools it reboots.
inputs:
  path:
    description: The directory to check.
    default: .
  base:
    description: The revision before the change. The checkout must have it. Leave it empty to check without a change.
    default: HEAD^
  flags:
    description: More flags for check, separated by spaces, such as --payload-version 4.20.3 --fail-on reboot.
    default: ''
runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      working-directory: ${{ github.action_path }}
      run: npm ci --no-audit --no-fund
    - name: Check
      shell: bash
      env:
        CHECK_PATH: ${{ inputs.path }}
        CHECK_BASE: ${{ inputs.base }}
        CHECK_FLAGS: ${{ inputs.flags }}
      run: |
        read -ra flags <<<"$CHECK_FLAGS"
        node "$GITHUB_ACTION_PATH/dist/src/cli/main.js" check --from "$CHECK_PATH" \
          ${CHECK_BASE:+--base "$CHECK_BASE"} --format github "${flags[@]}"
