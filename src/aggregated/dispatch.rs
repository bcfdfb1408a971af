//! Chooses the handler for a request's path and method.

use http::Method;

use super::call::Call;
use super::response::{ApiResult, StatusError};
use super::route::{Route, Subresource};
use super::{discovery, forward, imports, log, rollback, rollouts, tag_list, tags};

pub async fn dispatch(call: &Call, route: Option<Route>) -> ApiResult {
    let Some(route) = route else {
        return Err(StatusError::not_found(
            "the server could not find the requested resource",
        ));
    };
    match (route, &call.method) {
        (Route::Discovery(group), &Method::GET) => discovery::resources(call, group).await,
        (Route::OpenApi(version), &Method::GET) => Ok(discovery::open_api(version)),
        (Route::Probe, &Method::GET) => Ok(discovery::probe()),
        (Route::Stored(target), _) => forward::serve(call, &target).await,
        (Route::Config(config, Subresource::Instantiate), &Method::POST) => {
            rollouts::instantiate(call, &config).await
        }
        (Route::Config(config, Subresource::Rollback), &Method::POST) => {
            rollback::create(call, &config).await
        }
        (Route::Config(config, Subresource::Log), &Method::GET) => log::serve(call, &config).await,
        (Route::Tags(namespace), &Method::GET) => tag_list::serve(call, namespace.as_deref()).await,
        (Route::Tags(Some(namespace)), &Method::POST) => tags::create(call, &namespace).await,
        (Route::Tag(name), &Method::GET) => tags::get(call, &name).await,
        (Route::Tag(name), &Method::PUT) => tags::update(call, &name).await,
        (Route::Tag(name), &Method::DELETE) => tags::delete(call, &name).await,
        (Route::Imports(namespace), &Method::POST) => imports::create(call, &namespace).await,
        (_, method) => Err(StatusError::unsupported(method.as_str())),
    }
}
