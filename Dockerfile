# An image with both binaries. It is untested: the project's checks have no container engine.
#
#   docker build --build-arg VERSION=1.2.3 -t millrace .
#
# It has no shell and no journalctl. For a source that runs a program, copy the binaries into an image that has it.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -o /out/bin/ \
      -ldflags "-s -w -X $(go list -m)/internal/version.stamped=${VERSION:+v$VERSION}" ./cmd/millrace ./cmd/millrace-topology \
    && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/bin/ /usr/bin/
COPY --from=build --chown=65532:65532 /out/data /var/lib/millrace
COPY packaging/etc/agent.yaml /etc/millrace/agent.yaml
# By number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
VOLUME /var/lib/millrace
ENTRYPOINT ["/usr/bin/millrace"]
CMD ["agent", "-c", "/etc/millrace"]
