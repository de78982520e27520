name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # Each target is built natively, because the tree-sitter parsers require cgo.
  build:
    strategy:
      matrix:
        include:
          - { target: linux/amd64, runner: ubuntu-24.04 }
          - { target: linux/arm64, runner: ubuntu-24.04-arm }
          - { target: darwin/amd64, runner: macos-15-intel }
          - { target: darwin/arm64, runner: macos-15 }
          - { target: windows/amd64, runner: windows-2025 }
          - { target: windows/arm64, runner: windows-11-arm }
    runs-on: ${{ matrix.runner }}
    env:
      CGO_ENABLED: "1"
      MACOSX_DEPLOYMENT_TARGET: "13.0" # the oldest macOS that Go 1.27 supports
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version: "1.27"
      - if: matrix.target == 'windows/arm64'
        id: msys2
        uses: msys2/setup-msys2@v2
        with:
          msystem: CLANGARM64
          install: mingw-w64-clang-aarch64-clang
      - if: matrix.target == 'windows/arm64'
        env:
          MSYS2: ${{ steps.msys2.outputs.msys2-location }}
        run: |
          printf '%s\\clangarm64\\bin\n' "$MSYS2" >> "$GITHUB_PATH"
          echo CC=clang >> "$GITHUB_ENV"
      - name: Check that the build is native
        run: test "$(go env GOHOSTOS)/$(go env GOHOSTARCH)" = "$TARGET"
      - run: go run ./release -version "$GITHUB_REF_NAME" -target "$TARGET"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.runner }}
          path: dist/ex-mcp-server_*

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: "{ubuntu,macos,windows}-*"
          merge-multiple: true
      - run: sha256sum ex-mcp-server_* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes ex-mcp-server_* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}

  image:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v7
      - uses: docker/setup-qemu-action@v4
      - uses: docker/setup-buildx-action@v4
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - id: meta
        uses: docker/metadata-action@v6
        with:
          images: ghcr.io/${{ github.repository }}
          tags: type=semver,pattern={{version}}
      - uses: docker/build-push-action@v7
        with:
          context: .
          file: deploy/Dockerfile
          platforms: linux/amd64,linux/arm64
          build-args: VERSION=${{ steps.meta.outputs.version }}
          tags: ${{ steps.meta.outputs.tags }}
          labels: ${{ steps.meta.outputs.labels }}
          push: true
