# The gateway and one agent CLI. Build it from the repository's root, as compose.yaml does.

FROM rust:1.100-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin deskmate

FROM node:26-bookworm-slim
# Or @openai/codex, @google/gemini-cli or opencode-ai, with AGENT_PROVIDER to match.
ARG AGENT_PACKAGE=@anthropic-ai/claude-code
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && npm install --global --allow-scripts="$AGENT_PACKAGE" "$AGENT_PACKAGE" \
    && npm cache clean --force
COPY --from=build /source/target/release/deskmate /usr/local/bin/deskmate

# The gateway stays root and runs the agent as `nobody`, who may only pass through this folder.
RUN install --directory --mode 0711 /var/lib/deskmate
ENV HOME=/var/lib/deskmate SIDECAR_ADDRESS=host.docker.internal:7847
WORKDIR /var/lib/deskmate
CMD ["deskmate", "serve"]
