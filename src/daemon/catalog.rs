//! A registry of metrics that also knows those without a series, so that the manual can list them.

use prometheus::Registry;
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;

#[derive(Default)]
pub struct Catalog {
    registry: Registry,
    pub metrics: Vec<Box<dyn Collector>>,
}

impl Catalog {
    pub fn add<M: Collector + Clone + 'static>(
        &mut self,
        metric: prometheus::Result<M>,
    ) -> prometheus::Result<M> {
        let metric = metric?;
        self.registry.register(Box::new(metric.clone()))?;
        self.metrics.push(Box::new(metric.clone()));
        Ok(metric)
    }

    pub fn gather(&self) -> Vec<MetricFamily> {
        self.registry.gather()
    }
}
