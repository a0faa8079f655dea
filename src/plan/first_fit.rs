//! The first node of a list that has room for a pod.

use crate::{
    fit::{NodeId, Shape, Tenant},
    model::*,
    state::Layout,
};

/// Returns a position in `nodes`. The nodes before `cursor` are known to have no room for this shape for as long as
/// pods are only added, and the search moves it past those that it finds so.
pub(super) fn first_fit(
    layout: &mut Layout,
    shape: &Shape,
    tenant: &Tenant,
    nodes: &[NodeId],
    cursor: &mut usize,
) -> Option<usize> {
    let Layout { index, storage, .. } = layout;
    let template = index.template(tenant).clone();
    for (at, &node) in nodes.iter().enumerate().skip(*cursor) {
        let lasting = template.requests.first_lacking(index.free(node)).is_some()
            || match index.check(storage, shape, &tenant.pod, node) {
                Ok(()) => return Some(at),
                Err(Misfit::Spread { .. } | Misfit::PodAffinity { .. }) => false,
                // The pod in the way may be on another node of the zone, and may itself be moved.
                Err(Misfit::PodAntiAffinity { topology_key } | Misfit::Repelled { topology_key }) => {
                    topology_key == HOSTNAME_LABEL
                }
                Err(_) => true,
            };
        *cursor += usize::from(lasting && at == *cursor);
    }
    None
}
