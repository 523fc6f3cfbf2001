# A tag such as v0.2.0 releases binaries, their archives, the chart and an image. The image goes to this repository's packages.
name: release
on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  version:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - name: The tag, the crates and the chart agree
        run: |
          grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          grep -Fx "appVersion: ${GITHUB_REF_NAME#v}" deploy/helm/kubeplan/Chart.yaml

  binary:
    needs: version
    strategy:
      matrix:
        include:
          # Linux binaries are static, so that they run in any CI image.
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
      CARGO_PROFILE_RELEASE_STRIP: symbols
    steps:
      - uses: actions/checkout@v6
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install --yes musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >> "$GITHUB_ENV"
      - run: |
          rustup toolchain install 1.95 --profile minimal --target "$TARGET"
          RUSTUP_TOOLCHAIN=1.95 make dist
          # The Action downloads the bare binary.
          cp "target/$TARGET/release/kubeplan" "target/dist/kubeplan-$TARGET"
      - uses: actions/upload-artifact@v6
        with:
          name: kubeplan-${{ matrix.target }}
          path: target/dist/*

  image:
    needs: [version, test]
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, architecture: amd64 }
          - { os: ubuntu-24.04-arm, architecture: arm64 }
    runs-on: ${{ matrix.os }}
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v6
      - env:
          ARCHITECTURE: ${{ matrix.architecture }}
          GH_TOKEN: ${{ github.token }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$ARCHITECTURE"
          docker build --file deploy/Dockerfile --tag "$image" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker push "$image"

  publish:
    needs: [binary, image]
    runs-on: ubuntu-latest
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
        with:
          path: release
          merge-multiple: true
      - name: One image for both architectures
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
      - run: |
          helm package deploy/helm/kubeplan --destination release
          (cd release && sha256sum kubeplan-* > SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes release/*
