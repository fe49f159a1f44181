# The same image as `make image` builds without Docker.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -ldflags '-s -w' -o /probebench ./cmd/probebench

FROM scratch
COPY --from=build /probebench /probebench
USER 65532:65532
ENTRYPOINT ["/probebench"]
