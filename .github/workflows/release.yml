# Publishes the image, the chart and the binaries when a version is tagged, such as v0.2.0.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions: {}

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Check that the tag names this version
        run: |
          version=$(cargo pkgid -p rolloutd)
          version=${version##*[#@]}
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but Cargo.toml has the version $version"
            exit 1
          fi
          # A registry takes only lower-case names.
          echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/rolloutd:$version" >> "$GITHUB_ENV"

      - name: Install the tools
        run: |
          sudo apt-get update
          sudo apt-get install --yes buildah skopeo gcc-aarch64-linux-gnu
          rustup toolchain install 1.95 --profile minimal --target aarch64-unknown-linux-gnu
          rustup default 1.95

      - name: Build
        run: make dist IMAGE="$IMAGE"

      - name: Publish the image and the chart
        env:
          TOKEN: ${{ github.token }}
        run: |
          skopeo login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          scripts/publish.sh "$IMAGE"

      - name: Publish the binaries
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          awk -v heading="## ${GITHUB_REF_NAME#v}" '/^## /{ keep = ($0 == heading); next } keep' CHANGELOG.md > "$RUNNER_TEMP/notes.md"
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file "$RUNNER_TEMP/notes.md" target/dist/*
