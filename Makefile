.PHONY: run test lint bench-pages tools-to-run tools-to-test

SCRIPTS = $(shell git grep -l -E '^.!/.*(ba| |/)sh$$' -- ':!*.md' ':!*.rs')

# The demo, on a throwaway database.
run: tools-to-run
	cargo run --locked -- serve --demo

test: lint
	cargo test --locked --workspace --no-fail-fast

lint: tools-to-test node_modules
	cargo fmt --all --check
	rustfmt --check --edition 2024 .ci/fuzz/review.rs
	shellcheck $(SCRIPTS)
	npm run --silent lint
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --package kubeplan --no-default-features -- -D warnings

# How fast the dashboard's pages are: see docs/performance.md.
bench-pages: tools-to-test
	cargo build --locked --release
	cargo run --locked --package kubeplan-testkit --example page_benchmark -- target/release/kubeplan

# Linters for static/, and axe-core for the browser tests.
node_modules: package-lock.json | tools-to-test
	npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

tools-to-run tools-to-test:
	@scripts/install-tools $(@:tools-to-%=%)
