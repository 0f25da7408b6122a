# As it stands, this retires nothing. See docs/retiring-spec-2.md and docs/nodes.md.
quietFor: 30d
# retire:
#   - serving: 2.x
#     in: "4.22"
