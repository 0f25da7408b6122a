# The policy of retiring-spec-2.md.
quietFor: 30d
retire:
  - machineConfigs: 2.x
    in: "4.21"
  - serving: 2.x
    in: "4.22"
requires:
  - name: rhel-scaleup
    pool: worker
    specs: "~2.2"
