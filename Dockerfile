ARG NODE_IMAGE=docker.io/library/node:24-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /build
COPY package.json package-lock.json ./
# `prepare` compiles, and the sources are not here yet.
RUN npm ci --ignore-scripts
# .dockerignore lists what the build needs.
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM ${NODE_IMAGE}
WORKDIR /usr/lib/machine-config-server
COPY LICENSE ./
COPY --from=build /build/package.json ./
COPY --from=build /build/node_modules node_modules
COPY --from=build /build/dist dist
# The path that the stock DaemonSet and the bootstrap pod run.
RUN ln -s /usr/lib/machine-config-server/dist/src/cli/main.js /usr/bin/machine-config-server
# Any user will do, and nothing is written to the root.
USER 65532
EXPOSE 22623 22624 9626
ENTRYPOINT ["/usr/bin/machine-config-server"]
