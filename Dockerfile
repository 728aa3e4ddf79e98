FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package cairn --features cluster

FROM debian:bookworm-slim
# Add here whatever programs your workflows' commands use.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl python3 tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home cairn \
    && install --directory --owner cairn --mode 700 /var/lib/cairn /home/cairn/.cache
COPY --from=build /source/target/release/cairn /usr/local/bin/
USER cairn
ENV CAIRN_DATA=/var/lib/cairn CAIRN_LISTEN=0.0.0.0:7878
EXPOSE 7878
ENTRYPOINT ["cairn"]
CMD ["serve"]
