//! `/metrics`, `/healthz` and `/readyz`.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use tokio::net::TcpListener;

use super::Metrics;
use crate::cluster::{Cache, Cluster, Watch};

/// A working watch shows a sign of life every minute, even when nothing changes.
const STALLED: Duration = Duration::from_secs(150);

pub async fn serve(listener: TcpListener, cluster: Arc<Cluster>, metrics: Arc<Metrics>) {
    let (for_health, for_readiness) = (cluster.clone(), cluster.clone());
    let exposition = async move || match metrics.exposition(&cluster.cache) {
        Ok(text) => Ok(([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text)),
        Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
    };
    let routes = Router::new()
        .route("/metrics", get(exposition))
        .route(
            "/healthz",
            get(async move || answer(stalled(&for_health.cache))),
        )
        .route(
            "/readyz",
            get(async move || {
                answer(unlisted(&for_readiness.cache).or_else(|| stalled(&for_readiness.cache)))
            }),
        );
    if let Err(error) = axum::serve(listener, routes).await {
        tracing::error!(%error, "cannot serve metrics and health");
    }
}

fn answer(problem: Option<String>) -> (StatusCode, String) {
    problem.map_or((StatusCode::OK, "ok\n".to_owned()), |problem| {
        (StatusCode::SERVICE_UNAVAILABLE, problem + "\n")
    })
}

fn unlisted(cache: &Cache) -> Option<String> {
    let watch = Watch::ALL
        .into_iter()
        .find(|watch| cache.silence(*watch).is_none())?;
    Some(format!("{watch} have not been listed yet"))
}

fn stalled(cache: &Cache) -> Option<String> {
    Watch::ALL.into_iter().find_map(|watch| {
        let silence = cache.silence(watch).filter(|silence| *silence > STALLED)?;
        Some(format!(
            "the watch on {watch} has shown no sign of life for {}s",
            silence.as_secs()
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_idle_watch_is_healthy_and_a_silent_one_is_not() {
        let cache = Cache::default();
        assert_eq!(
            unlisted(&cache).unwrap(),
            "configs have not been listed yet"
        );
        Watch::ALL
            .into_iter()
            .for_each(|watch| cache.heard_from(watch));
        assert_eq!(unlisted(&cache), None);

        // No object changes, but every watch except the one on Jobs is ended and renewed on time.
        for minute in 1..=3 {
            assert_eq!(stalled(&cache), None, "before minute {minute}");
            tokio::time::advance(Duration::from_secs(60)).await;
            Watch::ALL
                .into_iter()
                .filter(|watch| *watch != Watch::Jobs)
                .for_each(|watch| cache.heard_from(watch));
        }
        assert_eq!(
            stalled(&cache).unwrap(),
            "the watch on jobs has shown no sign of life for 180s"
        );
    }
}
