.PHONY: run test lint tools-to-run tools-to-test

SCRIPTS = $(shell git grep -l -E '^.!/.*(ba| |/)sh$$' -- ':!*.md' ':!*.rs')

# The demo, on a throwaway database.
run: tools-to-run
	cargo run --locked -- serve --demo

test: lint
	cargo test --locked --workspace --no-fail-fast

lint: tools-to-test
	cargo fmt --all --check
	rustfmt --check --edition 2024 .ci/fuzz/review.rs
	shellcheck $(SCRIPTS)
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --package kubeplan --no-default-features -- -D warnings

tools-to-run tools-to-test:
	@scripts/install-tools $(@:tools-to-%=%)
