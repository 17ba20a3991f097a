pub const RESULTS_TOOL: &str = "swarm_results";

/// Ids name folders, so nothing else may pass for one.
fn is_id(prefix: &str, id: &str) -> bool {
    id.strip_prefix(prefix)
        .is_some_and(|hex| (8..=32).contains(&hex.len()) && hex.bytes().all(|b| b.is_ascii_hexdigit()))
}

pub fn is_run_id(id: &str) -> bool {
    is_id("run-", id)
}

pub fn is_team_id(id: &str) -> bool {
    is_id("team-", id)
}
