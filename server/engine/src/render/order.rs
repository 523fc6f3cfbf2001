//! The order in which changes are shown: worst first, with the objects of a Helm release directly below that release.

use std::hash::Hash;

use foldhash::HashMap;

/// Where an item belongs.
pub struct Place<Group, Rank> {
    /// What the item shares with the others of its release, such as the Terraform address.
    pub group: Group,
    pub is_release: bool,
    /// Lower is worse.
    pub rank: Rank,
}

/// A release takes the place of its worst object. Items of equal rank keep their order.
pub fn sort_by_release<Item, Group: Hash + Eq, Rank: Ord + Copy>(
    items: &mut [Item],
    place: impl Fn(&Item) -> Place<Group, Rank>,
) {
    let mut releases: HashMap<Group, (Rank, usize)> = HashMap::default();
    for (position, own) in items.iter().map(&place).enumerate().filter(|(_, own)| own.is_release) {
        releases.entry(own.group).or_insert((own.rank, position));
    }
    for own in items.iter().map(&place) {
        releases.entry(own.group).and_modify(|(worst, _)| *worst = own.rank.min(*worst));
    }
    let mut position = 0;
    items.sort_by_cached_key(|item| {
        let own = place(item);
        position += 1;
        (releases.get(&own.group).copied().unwrap_or((own.rank, position - 1)), !own.is_release, own.rank)
    });
}
