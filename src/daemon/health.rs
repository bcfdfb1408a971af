//! Serves `/metrics`, `/healthz` and `/readyz`.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use chrono::Utc;
use prometheus::TextEncoder;
use tokio::net::TcpListener;

use super::gauges;
use super::metrics::Metrics;
use crate::cluster::{Cache, Cluster};

/// A watch that works shows a sign of life every minute, even when nothing changes.
const STALLED_AFTER: Duration = Duration::from_secs(150);

#[derive(Clone)]
struct Sources {
    cluster: Arc<Cluster>,
    metrics: Arc<Metrics>,
}

pub async fn serve(listener: TcpListener, cluster: Arc<Cluster>, metrics: Arc<Metrics>) {
    let routes = Router::new()
        .route("/metrics", get(scrape))
        .route("/healthz", get(liveness))
        .route("/readyz", get(readiness))
        .with_state(Sources { cluster, metrics });
    if let Err(error) = axum::serve(listener, routes).await {
        tracing::error!(%error, "cannot serve metrics and health");
    }
}

async fn scrape(State(sources): State<Sources>) -> Response {
    match exposition(&sources.metrics, &sources.cluster.cache) {
        Ok(text) => ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

fn exposition(metrics: &Metrics, cache: &Cache) -> prometheus::Result<String> {
    let mut families = metrics.gather();
    families.extend(gauges::of_watches(cache)?.gather());
    // Only the leader describes the cluster, so that a sum over all replicas is right.
    if metrics.is_leader() {
        let workloads = cache.workloads();
        let observations = workloads.iter().map(|workload| cache.observe(workload));
        families.extend(gauges::of_rollouts(observations, Utc::now())?.gather());
    }
    TextEncoder::new().encode_to_string(&families)
}

async fn liveness(State(sources): State<Sources>) -> (StatusCode, String) {
    answer(stalled(&sources.cluster.cache))
}

async fn readiness(State(sources): State<Sources>) -> (StatusCode, String) {
    let cache = &sources.cluster.cache;
    answer(unlisted(cache).or_else(|| stalled(cache)))
}

fn answer(problem: Option<String>) -> (StatusCode, String) {
    match problem {
        Some(problem) => (StatusCode::SERVICE_UNAVAILABLE, problem + "\n"),
        None => (StatusCode::OK, "ok\n".to_owned()),
    }
}

fn unlisted(cache: &Cache) -> Option<String> {
    let (watch, _) = cache
        .silences()
        .into_iter()
        .find(|(_, silence)| silence.is_none())?;
    Some(format!("{watch} have not been listed yet"))
}

fn stalled(cache: &Cache) -> Option<String> {
    cache.silences().into_iter().find_map(|(watch, silence)| {
        let seconds = silence
            .filter(|silence| *silence > STALLED_AFTER)?
            .as_secs();
        Some(format!(
            "the watch on {watch} has shown no sign of life for {seconds}s"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::daemon::controller::Controller;
    use crate::wire::Watch;

    #[tokio::test(start_paused = true)]
    async fn an_idle_watch_is_healthy_and_a_silent_one_is_not() {
        let cache = Cache::default();
        let watches = || Controller::Config.watches().iter().copied();
        watches().for_each(|watch| cache.expect(watch));
        assert_eq!(
            unlisted(&cache).unwrap(),
            "configs have not been listed yet"
        );
        watches().for_each(|watch| cache.heard_from(watch));
        assert_eq!(unlisted(&cache), None);

        // No object changes, but every watch except the one on Jobs is ended and renewed on time.
        for minute in 1..=3 {
            assert_eq!(stalled(&cache), None, "before minute {minute}");
            tokio::time::advance(Duration::from_secs(60)).await;
            for watch in watches().filter(|watch| *watch != Watch::Jobs) {
                cache.heard_from(watch);
            }
        }
        assert_eq!(
            stalled(&cache).unwrap(),
            "the watch on jobs has shown no sign of life for 180s"
        );
    }

    #[test]
    fn only_the_watches_that_have_been_started_are_waited_for() {
        let cache = Cache::default();
        cache.heard_from(Watch::Configs);
        assert_eq!(unlisted(&cache), None);
        cache.expect(Watch::Streams);
        assert_eq!(
            unlisted(&cache).unwrap(),
            "streams have not been listed yet"
        );
    }
}
