# `observe` cannot turn a spec off, but a retirement that is set here blocks the upgrade while the spec is in use.
# See docs/retiring-spec-2.md and docs/nodes.md.
quietFor: 30d
# retire:
#   - serving: 2.x
#     in: "4.22"
