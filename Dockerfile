# `governor serve`, with no window. It starts only with TLS or --behind-proxy: see docs/servers.md.
FROM node:24-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
# The native packages bring their binaries, and the image has its own Node.
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN node scripts/run.js build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-bookworm-slim
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/bin bin
COPY --from=build /app/dist dist
RUN ln -s /app/bin/governor.js /usr/local/bin/governor && install -d -m 700 -o 1000 -g 1000 /data

# The image's `node` user, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
ENV NODE_ENV=production GOVERNOR_DATA_DIR=/data GOVERNOR_HOST=0.0.0.0 GOVERNOR_LOG_FORMAT=json PORT=8080
EXPOSE 8080
ENTRYPOINT ["governor"]
CMD ["serve"]
