# Every target installs what it needs first.

# Where installers/prepare.sh puts Rust and Node on a machine that lacks them.
export PATH := $(CURDIR)/target/node/node_modules/.bin:$(PATH):$(HOME)/.cargo/bin:/opt/homebrew/bin
# `env` makes the old Make of macOS search that PATH too.
CARGO := env cargo
NPM := env npm

PREPARE := installers/prepare.sh
TEST_TOOLS := $(patsubst %/package.json,%/node_modules,$(wildcard tests/tools/*/package.json))
HAS_DESKTOP := $(DISPLAY)$(WAYLAND_DISPLAY)

.PHONY: run test package bench soak check-macos headless desktop ui

ifeq ($(shell uname -s),Darwin)
# Outside a bundle, macOS attributes notifications and permissions to the terminal.
run:
	$(MAKE) package BUNDLES=app
	open target/release/bundle/macos/Deskmate.app --args --open
else ifneq ($(HAS_DESKTOP),)
run: desktop
	target/release/deskmate-tray --open
else
run: headless
	@test -e "$${XDG_CONFIG_HOME:-$$HOME/.config}/deskmate/.env" || test ! -t 0 || target/release/deskmate init
	target/release/deskmate serve
endif

test:
	$(PREPARE) test
	$(MAKE) ui $(TEST_TOOLS)
	$(CARGO) fmt --all --check
	$(NPM) --prefix ui run lint
	$(NPM) --prefix ui run typecheck
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	$(CARGO) test --locked --workspace --no-fail-fast
# These start an agent as a second user, which only root can do.
ifeq ($(shell id -u),0)
	$(CARGO) test --locked --workspace --no-fail-fast --test container --test agents -- --ignored --skip contract::
endif

package: desktop
	$(MAKE) installers/tools/node_modules
	installers/package.sh $(BUNDLES)

bench: desktop
	$(PREPARE) test
	$(MAKE) $(TEST_TOOLS)
	benches/run.sh $(ROWS)

soak: desktop
	$(PREPARE) test
	$(MAKE) $(TEST_TOOLS)
	DESKMATE_UNDER_TEST=target/release/deskmate $(CARGO) test --locked --workspace --test soak -- --ignored --nocapture

check-macos:
	$(PREPARE) desktop
	$(MAKE) ui
	installers/check-macos.sh

headless:
	$(PREPARE) headless
	$(CARGO) build --locked --release

desktop:
	$(PREPARE) desktop
	$(MAKE) ui
	$(CARGO) build --locked --release -p deskmate -p deskmate-tray

ui: ui/dist/index.html

ui/dist/index.html: ui/node_modules $(shell find ui -type f -not -path 'ui/node_modules/*' -not -path 'ui/dist/*')
	$(NPM) --prefix ui run build

%/node_modules: %/package-lock.json
	cd $* && $(NPM) ci --no-audit --no-fund
	touch $@
