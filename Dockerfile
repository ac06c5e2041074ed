FROM node:24-slim AS build
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts && npm run build
# Of the ledger's native builds, the image needs only the one for Alpine's C library.
RUN rm -r node_modules/@libsql/*-gnu && ls node_modules/@libsql/*-musl

# The bundle holds all that a server needs but the local ledger's driver.
FROM node:24-alpine
WORKDIR /app
COPY --from=build /source/package.json /source/LICENSE /source/packages/search/NOTICE ./
COPY --from=build /source/packages/cli/bin packages/cli/bin
COPY --from=build /source/dist/cli dist/cli
COPY --from=build /source/dist/sandbox dist/sandbox
COPY --from=build /source/node_modules/libsql node_modules/libsql
COPY --from=build /source/node_modules/@libsql node_modules/@libsql
COPY --from=build /source/node_modules/@neon-rs node_modules/@neon-rs
# Without a database the ledger is a file here. As a volume it can be written under a read-only root.
ENV XDG_STATE_HOME=/state
RUN mkdir /state && chown 1000:1000 /state
VOLUME /state
# A number, so that Kubernetes can check that it is not root.
USER 1000:1000
EXPOSE 3100
ENTRYPOINT ["node", "/app/packages/cli/bin/countersign.js"]
CMD ["serve", "--http", "--host", "0.0.0.0", "--config", "/etc/countersign/countersign.yaml"]
