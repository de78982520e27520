# From the repository's root: docker build -f deploy/Dockerfile -t ex-mcp-server .

FROM golang:1.27-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# The release archive includes the tree-sitter parsers and the licenses of all linked modules.
ARG VERSION=0.0.0-dev
RUN go run ./release -version "$VERSION" -target "linux/$(go env GOARCH)" -out /dist \
    && tar -xzf /dist/*.tar.gz --strip-components=1 -C /dist

FROM debian:trixie-slim
# precommit runs git, and the health check runs curl. git rejects a mounted repository that
# another user owns; allowing it is safe because the server runs no program from its config.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl git \
    && rm -rf /var/lib/apt/lists/* \
    && git config --system safe.directory '*' \
    && useradd --uid 10001 --create-home ex \
    && install -d -o ex -g ex -m 700 /var/lib/ex-mcp
COPY --from=build /dist/ex-mcp-server /usr/local/bin/
COPY --from=build /dist/LICENSE /dist/NOTICE /dist/THIRD_PARTY_LICENSES.txt /usr/share/doc/ex-mcp-server/
USER 10001
ENV EX_STATE_DIR=/var/lib/ex-mcp
VOLUME /var/lib/ex-mcp
EXPOSE 7800
HEALTHCHECK --interval=15s --timeout=3s CMD ["curl", "-fsS", "http://127.0.0.1:7800/healthz"]
ENTRYPOINT ["ex-mcp-server"]
CMD ["serve", "--http", "0.0.0.0:7800"]
