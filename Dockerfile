FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
COPY --from=build /app/package.json /app/LICENSE /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
RUN chmod +x /app/dist/cli.cjs && ln -s /app/dist/cli.cjs /usr/local/bin/dragoman \
  && mkdir /data && chown node /data
USER node
# Holds dragoman.yaml, if there is one, and the SQLite database.
WORKDIR /data
VOLUME /data
EXPOSE 4141
HEALTHCHECK --interval=10s --timeout=5s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:4141/health').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["dragoman"]
# `docker stop` kills after ten seconds, and a killed gateway cannot charge the requests that it was running.
CMD ["serve", "--host", "0.0.0.0", "--drain-seconds", "4"]
