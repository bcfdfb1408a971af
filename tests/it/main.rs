//! rolloutd against a real API server.
