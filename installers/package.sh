#!/bin/sh
# Bundles the release build: the system's own installer, or those named (deb, appimage, app, dmg),
# and the extension for Claude Desktop. All of them land in target/release/bundle/.
set -eu
cd "$(dirname "$0")/.."
tools=$PWD/installers/tools/node_modules/.bin
release=$PWD/target/release
stage=$PWD/target/package
version=$("$release/deskmate" --version | cut -d ' ' -f 2)
triple=$(rustc -vV | sed -n 's/^host: //p')
case $(uname -s) in
  Darwin) platform=darwin bundles=${*:-app dmg} ;;
  *) platform=linux bundles=${*:-deb} ;;
esac

server=$release/deskmate
if [ $platform = darwin ]; then
  # The bundler treats an empty variable as set, and CI passes a missing secret as an empty one.
  for name in APPLE_CERTIFICATE APPLE_SIGNING_IDENTITY APPLE_ID APPLE_PASSWORD APPLE_TEAM_ID; do
    [ -n "$(printenv $name)" ] || unset $name
  done
  # With no identity the bundler signs nothing, and the app gets no entitlements. `-` signs ad hoc.
  # It cannot be the default in bundle.json, where it would conflict with APPLE_CERTIFICATE.
  [ -n "${APPLE_CERTIFICATE:-}" ] || export APPLE_SIGNING_IDENTITY="${APPLE_SIGNING_IDENTITY:--}"
  # The extension takes the signed program from the app, which a dmg-only build would delete.
  case " $bundles " in *" app "*) ;; *) bundles="app $bundles" ;; esac
  server=$release/bundle/macos/Deskmate.app/Contents/MacOS/deskmate
fi

rm -rf "$stage"
mkdir -p "$stage/mcpb/server"
# Tauri looks for a second program under the name of the target.
cp "$release/deskmate" "$stage/deskmate-$triple"
for shell in bash zsh fish; do
  "$release/deskmate" completions $shell >"$stage/completions.$shell"
done
if [ $platform = linux ]; then
  # The package must ask for the C library that it was linked against.
  libc=$(getconf GNU_LIBC_VERSION | cut -d ' ' -f 2)
fi
sed "s/@LIBC@/${libc:-}/" installers/bundle.json >"$stage/bundle.json"
# shellcheck disable=SC2086
"$tools/tauri" bundle --ci --config "$stage/bundle.json" --bundles $bundles

# Claude Desktop may unpack this without its execute bit, so the manifest's command restores it.
# https://github.com/modelcontextprotocol/mcpb/issues/294
cp "$server" "$stage/mcpb/server/"
cp icons/512x512.png "$stage/mcpb/icon.png"
cp LICENSE "$stage/mcpb/"
sed "s/@VERSION@/$version/; s/@PLATFORM@/$platform/" installers/mcpb/manifest.json >"$stage/mcpb/manifest.json"
mkdir -p "$release/bundle/mcpb"
"$tools/mcpb" validate "$stage/mcpb/manifest.json"
"$tools/mcpb" pack "$stage/mcpb" "$release/bundle/mcpb/deskmate-$version-$triple.mcpb"
