IMAGE ?= localhost/rolloutd:dev

.PHONY: test lint image crd

test:
	cargo test --locked --workspace

lint:
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	shellcheck .ci/run $$(find scripts tests -name '*.sh')

image:
	scripts/image.sh $(IMAGE)

crd:
	WRITE_CRD=1 cargo test --lib the_crd_file_matches_the_types
