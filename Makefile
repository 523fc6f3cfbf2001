.PHONY: run test lint dist bench bench-pages fuzz-api helm tools-to-run tools-to-test

SCRIPTS = $(shell git grep -l -E '^.!/.*(ba| |/)sh$$' -- ':!*.md' ':!*.rs')

# The demo, on a throwaway database.
run: tools-to-run
	cargo run --locked -- serve --demo

test: lint helm
	cargo test --locked --workspace --no-fail-fast

lint: tools-to-test node_modules
	cargo fmt --all --check
	rustfmt --check --edition 2024 .ci/fuzz/review.rs
	shellcheck $(SCRIPTS)
	npm run --silent lint
	deploy/lint
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --package kubeplan --no-default-features -- -D warnings

# The archive that a release ships, built and tried. TARGET is a Rust target, if not this machine's.
dist: tools-to-run
	scripts/dist $(TARGET)

# The review, and the server under load: see docs/performance.md.
bench: tools-to-run
	cargo build --locked --release --bins --example load --example review_benchmark
	target/release/examples/review_benchmark target/release/kubeplan
	target/release/examples/load target/release/kubeplan

# Generated requests, checked against the OpenAPI document. It needs Python.
fuzz-api: tools-to-run
	cargo build --locked
	server/service/tests/schemathesis/run target/debug/kubeplan

# How fast the dashboard's pages are: see docs/performance.md.
bench-pages: tools-to-test
	cargo build --locked --release
	cargo run --locked --package kubeplan-testkit --example page_benchmark -- target/release/kubeplan

# Linters for static/, and axe-core for the browser tests.
node_modules: package-lock.json | tools-to-test
	npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

# Helm 3 and Helm 4, for the tests of `--render`.
helm:
	@scripts/install-helm

tools-to-run tools-to-test:
	@scripts/install-tools $(@:tools-to-%=%)
