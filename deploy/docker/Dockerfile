# From the repository's root: docker build -f deploy/docker/Dockerfile -t brama .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --profile dist --locked --bin brama && mkdir /state

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/target/dist/brama /usr/local/bin/brama
COPY --from=build --chown=65532:65532 --chmod=700 /state /var/lib/brama
COPY deploy/docker/brama.toml /etc/brama/brama.toml
ENV BRAMA_CONFIG=/etc/brama/brama.toml BRAMA_STATE_DIR=/var/lib/brama
USER 65532:65532
VOLUME /var/lib/brama
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/brama"]
CMD ["serve"]
