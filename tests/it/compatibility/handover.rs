//! The last release's real binary and the current one take over from each other in every scenario.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use super::finish::Takeover;
use super::scenarios::{self, Executor};
use super::{for_each_case, release};
use crate::kit::*;

#[derive(Clone, Copy, PartialEq)]
enum Build {
    Old,
    New,
}
use Build::{New, Old};

impl Build {
    fn program(self) -> PathBuf {
        match self {
            Old => release(),
            New => ROLLOUTD.into(),
        }
    }
}

#[derive(Clone, Copy)]
struct Processes {
    daemon: Build,
    deployer: Build,
}

impl Processes {
    fn all(build: Build) -> Processes {
        Processes {
            daemon: build,
            deployer: build,
        }
    }
}

#[test]
#[ignore = "it needs the last release's binary: run make test-handover"]
fn the_old_release_finishes_what_the_new_one_began() {
    hand_over(Processes::all(New), Processes::all(Old));
}

#[test]
#[ignore = "it needs the last release's binary: run make test-handover"]
fn the_new_release_finishes_what_the_old_one_began() {
    hand_over(Processes::all(Old), Processes::all(New));
}

#[test]
#[ignore = "it needs the last release's binary: run make test-handover"]
fn a_new_daemon_takes_over_beside_an_old_deployer() {
    let mixed = Processes {
        daemon: New,
        deployer: Old,
    };
    hand_over(Processes::all(Old), mixed);
}

#[test]
#[ignore = "it needs the last release's binary: run make test-handover"]
fn an_old_daemon_takes_over_beside_a_new_deployer() {
    let mixed = Processes {
        daemon: Old,
        deployer: New,
    };
    hand_over(Processes::all(New), mixed);
}

/// The undo at the end of each case is a whole rollout by the processes that took over.
fn hand_over(before: Processes, after: Processes) {
    let mut cases = scenarios::all();
    if after.daemon != after.deployer {
        cases.retain(|(_, scenario)| matches!(scenario.executor, Executor::Pod));
    }
    for_each_case(cases, |_, scenario| {
        let mut project = Project::on(|| SITE.site.clone());
        SITE.choose(&mut project, before);
        let expected = scenario.reach(&project);

        SITE.choose(&mut project, after);
        let takeover = Takeover::begin(&project);
        if before.deployer != after.deployer {
            evict_running_deployers(&project);
        }
        takeover.finish(&expected);
    });
}

/// A pod keeps the build that it started with, so the other build needs a replacement pod.
fn evict_running_deployers(project: &Project) {
    for pod in project.names("pods?fieldSelector=status.phase=Running") {
        if pod.ends_with("-deploy") {
            project.evict(&pod);
            project.await_gone(&format!("pods/{pod}"));
        }
    }
}

/// A cluster on which each namespace chooses the build that its deployer pods run.
struct MixedSite {
    site: Arc<Site>,
    links: PathBuf,
}

static SITE: LazyLock<MixedSite> = LazyLock::new(|| {
    let links = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("deployers");
    let links = links.join(std::process::id().to_string());
    std::fs::create_dir_all(&links).unwrap();
    let script = links.join("deployer");
    relink(&script, &repository("tests/it/compatibility/deployer.sh"));
    let site = Site::with_deployer(&script);
    // An upgrade applies the new CRDs and roles first, and old processes then run under them.
    site.install();
    MixedSite {
        site: Arc::new(site),
        links,
    }
});

impl MixedSite {
    fn choose(&self, project: &mut Project, processes: Processes) {
        project.program = processes.daemon.program();
        let link = self.links.join(&project.namespace);
        relink(&link, &processes.deployer.program());
    }
}

fn relink(link: &Path, target: &Path) {
    let partial = link.with_extension("partial");
    symlink(target, &partial).unwrap();
    std::fs::rename(partial, link).unwrap();
}
