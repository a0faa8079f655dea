//! Prices, consolidation and headroom, laid over a generated setup.

use tidelog::{model::*, sim::Setup};

use super::Dice;

pub(super) fn add(dice: &mut Dice, Setup { policy, groups, .. }: &mut Setup) {
    for (group, _) in groups {
        let price = Price(group.machine.capacity.cpu * dice.pick(&[10, 30, 32]));
        group.details.price = dice.percent(90).then_some(price);
    }
    policy.scale_up.expanders = dice.pick(&[vec![], vec![Expander::Cheapest]]);
    policy.consolidation.enabled = dice.percent(75);
    if dice.percent(40) {
        let nodes = dice.pick(&[Portion::Count(0), Portion::Count(2), Portion::Percent(100)]);
        let minutes = WeeklyHours { first_day: 0, last_day: 6, from: Span::minutes(4), to: Span::minutes(9) };
        let (hours, groups) = (dice.percent(50).then_some(minutes), dice.pick(&["", "a"]).into());
        policy.consolidation.budgets.push(ConsolidationBudget { nodes, hours, groups });
    }
    if !policy.consolidation.enabled || dice.percent(50) {
        let room = dice.pick(&[Spare::Nodes(1), Spare::Percent(30), Spare::Pods(2, Resources::new(1000, 1 << 30, 1))]);
        policy.headroom.push(Headroom { room, groups: dice.pick(&["", "a"]).into() });
    }
}
