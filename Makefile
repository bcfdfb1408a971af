IMAGE ?= localhost/rolloutd:dev
# The tests mostly wait on the cluster, so they need not be limited to one for each processor.
export RUST_TEST_THREADS ?= 6
# The API servers take most of the tests' processor time, and less if they collect garbage less often.
test: export GOGC ?= 300

.PHONY: demo test test-versions test-gitops test-packaging test-corpus test-in-cluster test-dist capture-format soak bench bench-real lint image dist crd reference picture

demo:
	cargo build --locked --workspace
	cargo run --quiet --locked -p testbed --bin demo -- "$${CARGO_TARGET_DIR:-target}/debug/rolloutd" $(if $(STAY),--stay)

test:
	cargo test --locked --workspace

test-versions:
	KUBERNETES_VERSION=1.30.3 cargo test --locked --workspace --test it -- deployments::
	cargo test --locked --workspace --test it -- --ignored versions::

test-gitops:
	cargo test --locked --workspace --test it -- --ignored gitops::

test-packaging:
	cargo test --locked --workspace --test it -- --ignored packaging::

test-corpus:
	ROLLOUTD_CORPUS=$(CORPUS) cargo test --locked --workspace --test it -- --ignored --nocapture corpus::

SANDBOXED = RUST_TEST_THREADS=4 scripts/sandbox.sh cargo test --offline --workspace --test it -- --ignored

# The sandbox has no network, so everything is fetched and built first. It holds one cluster, and
# each test of the chart needs its own.
test-in-cluster:
	scripts/install-node-packages.sh
	scripts/image.sh
	cargo test --locked --workspace --test it --no-run
	cargo run --quiet --locked -p testbed --bin fetch-binaries
	$(SANDBOXED) in_cluster:: --skip in_cluster::chart::
	listed=$$($(SANDBOXED) --list in_cluster::chart::) && \
		for test in $$(echo "$$listed" | sed -n 's/: test$$//p'); do $(SANDBOXED) --exact $$test || exit; done

test-dist:
	scripts/install-node-packages.sh qemu-user-static skopeo
	scripts/dist.sh registry.example.com/rolloutd:tested
	cargo test --locked --workspace --test it -- --ignored dist::

capture-format:
	release=$$(scripts/build-release.sh $(COMMIT)) && ROLLOUTD_RELEASE=$$release ROLLOUTD_FIXTURES=$(FOLDER) \
		cargo test --locked --workspace --test it -- --ignored compatibility::capture::

# Only the model's search is worth the time that optimising takes.
soak:
	cargo test --locked -p rolloutd-decisions --lib --config profile.dev.package.rolloutd-decisions.opt-level=2 -- model::soak model::policies::soak model::gates::soak model::tracking::soak model::refusal::soak model::deployments::soak model::turn::soak --ignored --nocapture
	cargo test --locked --workspace --test it -- faults::soak faults::policies::soak --ignored --nocapture
	cargo test --locked --workspace --test it ::slowly_ -- --ignored

# It measures the static binary that the image holds.
STATIC = $${CARGO_TARGET_DIR:-target}/$$(rustc --print host-tuple)/release/rolloutd
BENCH = cargo run --quiet --locked -p testbed --bin bench -- $(STATIC)

bench: image
ifdef BASELINE
	baseline=$$(scripts/bench-baseline.sh '$(BASELINE)') && $(BENCH) --baseline "$$baseline" $(PARTS)
else
	$(BENCH) $(PARTS)
endif

bench-real: image
	$(if $(BASELINE),$(error BASELINE works only with `make bench`))
	scripts/install-node-packages.sh
	cargo run --quiet --locked -p testbed --bin fetch-binaries
	scripts/sandbox.sh $(BENCH) real

lint:
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	shellcheck .ci/run $$(find scripts tests -name '*.sh')

image:
	scripts/image.sh $(IMAGE)

dist:
	scripts/dist.sh $(IMAGE)

crd:
	WRITE_CRD=1 cargo test --workspace --lib the_crd_files_match_the_types

reference: crd
	WRITE_REFERENCE=1 cargo test --workspace --lib the_reference_matches_the_source

picture:
	cargo build --locked --workspace
	cargo run --quiet --locked -p testbed --bin demo -- "$${CARGO_TARGET_DIR:-target}/debug/rolloutd" --picture docs/rollback.svg
