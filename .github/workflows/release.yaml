name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  checks:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: checks
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
      # For signing with the workflow's identity, and no key.
      id-token: write
    defaults:
      run:
        # Named, it also fails a step when the first command of a pipe fails.
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: azure/setup-helm@v4
      - uses: docker/setup-buildx-action@v3
      - uses: sigstore/cosign-installer@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}

      - name: Name the release
        run: |
          version=$(jq -r .version package.json)
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "The tag is $GITHUB_REF_NAME, but package.json has version $version." >&2
            exit 1
          fi
          {
            echo "VERSION=$version"
            echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}"
            echo "CHARTS=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
          } >> "$GITHUB_ENV"

      - name: Build, push and sign the image
        run: |
          docker buildx build --platform windows/amd64 --provenance=false --sbom=false -f Dockerfile.windows \
            -t "$IMAGE:$VERSION" --metadata-file "$RUNNER_TEMP/image.json" --push .
          digest=$(jq -er '."containerimage.digest"' "$RUNNER_TEMP/image.json")
          cosign sign --yes "$IMAGE@$digest"
          echo "DIGEST=$digest" >> "$GITHUB_ENV"

      - name: Attest the SBOM
        # A scanner sees no packages in a bundle, so the list comes from the lockfile, with Node.js added.
        run: |
          node=$(sed -n 's/^ARG WINDOWS_NODE_VERSION=//p' Dockerfile.windows)
          npm sbom --package-lock-only --omit dev --sbom-format cyclonedx |
            jq --arg version "$node" '.components += [{type: "application", name: "node", version: $version, purl: ("pkg:generic/node@" + $version)}]' \
            > sbom.cdx.json
          cosign attest --yes --type cyclonedx --predicate sbom.cdx.json "$IMAGE@$DIGEST"

      - name: Package, push and sign the chart
        # The published chart names the image that now exists. A digest there would override a user's own tag.
        run: |
          yq -i '.image.repository = strenv(IMAGE)' deploy/helm/wincsi/values.yaml
          helm package deploy/helm/wincsi --version "$VERSION" --app-version "$VERSION"
          helm push "wincsi-$VERSION.tgz" "oci://$CHARTS" 2>&1 | tee "$RUNNER_TEMP/push.log"
          cosign sign --yes "$CHARTS/wincsi@$(sed -n 's/^Digest: //p' "$RUNNER_TEMP/push.log")"

      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" --generate-notes --notes "Image: $IMAGE@$DIGEST" "wincsi-$VERSION.tgz" sbom.cdx.json
