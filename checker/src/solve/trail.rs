//! How a sweep's state came about. A verdict needs no trail; a certificate needs the writes' order.

use std::rc::Rc;

use crate::op::Line;

#[derive(Clone, Copy)]
pub(super) enum Placement {
    Now,
    /// Just before the last write that was placed now.
    SlippedIn,
}

pub(super) trait Trail: Clone + Default {
    fn push(&mut self, write: Line, placement: Placement);
}

impl Trail for () {
    #[inline(always)]
    fn push(&mut self, _: Line, _: Placement) {}
}

/// The latest first. States share what they have in common.
#[derive(Clone, Default)]
pub(super) struct Placements(Option<Rc<Link>>);

struct Link {
    write: Line,
    placement: Placement,
    earlier: Placements,
}

impl Trail for Placements {
    fn push(&mut self, write: Line, placement: Placement) {
        let earlier = std::mem::take(self);
        self.0 = Some(Rc::new(Link { write, placement, earlier }));
    }
}

impl Placements {
    /// When each write was invoked, in the order in which they take effect.
    pub fn order(&self) -> Vec<Line> {
        let links: Vec<&Link> =
            std::iter::successors(self.0.as_deref(), |link| link.earlier.0.as_deref()).collect();
        let mut order = Vec::with_capacity(links.len());
        for link in links.into_iter().rev() {
            match link.placement {
                Placement::Now => order.push(link.write),
                Placement::SlippedIn => order.insert(order.len() - 1, link.write),
            }
        }
        order
    }
}

/// The default would recurse once for each write.
impl Drop for Placements {
    fn drop(&mut self) {
        while let Some(mut link) = self.0.take().and_then(Rc::into_inner) {
            self.0 = link.earlier.0.take();
        }
    }
}
