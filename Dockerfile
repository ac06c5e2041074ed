FROM node:24-slim AS build
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts && npm run build

# The bundle is self-contained, so the image has no node_modules.
FROM node:24-alpine
WORKDIR /app
COPY --from=build /source/package.json /source/LICENSE /source/packages/search/NOTICE ./
COPY --from=build /source/packages/cli/bin packages/cli/bin
COPY --from=build /source/dist/cli dist/cli
COPY --from=build /source/dist/sandbox dist/sandbox
# A number, so that Kubernetes can check that it is not root.
USER 1000:1000
EXPOSE 3100
ENTRYPOINT ["node", "/app/packages/cli/bin/countersign.js"]
CMD ["serve", "--http", "--host", "0.0.0.0", "--config", "/etc/countersign/countersign.yaml"]
