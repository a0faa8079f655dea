//! What people, other programs and bad luck do to a simulated cluster.

use super::*;

#[derive(Clone, Debug)]
pub enum Change {
    /// Creates or updates it. A new pod template replaces all of its pods at once.
    Workload(Box<WorkloadSpec>),
    Scale(ObjectId, u32),
    /// A pod that no simulated controller replaces.
    Pod(Str, Box<PodSpec>),
    /// Any watched object but a node or a workload. A budget's status is the simulator's to write.
    Object(ObjectId, Object),
    /// A workload with its pods, a pod, a Node (but not its instance) or another object.
    Delete(ObjectId),
    /// Lifts the scheduling gates of a pod, or of a workload's present pods.
    Ungate(ObjectId),
    Node(Str, NodeEdit),
    Demand(Demand),
    /// A recorded node joins as it is: as an instance of a group, or on its own, where it replaces its earlier self.
    Adopt(Option<Str>, Box<Node>),

    /// Adds a group, or changes its bounds, its description and the nodes that it launches from now on.
    Group(Box<GroupSpec>),
    /// Someone else sets a group's target. Its newest instances go first, undrained.
    Resize(Str, u32),
    /// Someone else raises a group's target to this, if it is lower.
    AtLeast(Str, u32),
    Habits(Str, Box<Habits>),
    FailGroup(Str, GroupFault),
    RecoverGroup(Str),
    /// The cloud takes back this many of a group's oldest instances, and lowers its target.
    Reclaim(Str, u32),

    Policy(Box<Policy>),
    Brake(Box<Brake>),
    /// Adds a pause that lasts so long from now.
    Pause(Span, Box<Pause>),
    Resume,
    ClearBackoff(Vec<Str>),
    /// From now on the gRPC expander answers with these groups.
    Favour(Vec<Str>),
    /// Starts the autoscaler from the fold of its records so far.
    Start,
    /// Starts it, and keeps no records for a later start.
    StartForGood,
    /// As SIGTERM does.
    Stop,
    /// As SIGKILL does.
    Kill,
    /// While it is not running, its log loses this much of its end.
    RewindLog(Span),
    /// Appends fail, and this many records can wait in memory.
    FillDisk(usize),
    FreeDisk,
    /// Its wall clock steps to this far ahead of the cluster's.
    Skew(Span),
    Watch(Source, WatchTurn),
    /// So many of its next calls of a kind meet a snag.
    Snag(Call, Snag, u32),
    ClearSnags,
}

#[derive(Clone, Debug)]
pub enum NodeEdit {
    Cordon(bool),
    DisableScaleDown(bool),
    DelayDeletion(bool),
    Label(Str, Str),
    Taint(Taint),
    Untaint(Str),
    /// Its kubelet stops or resumes reporting.
    Reachable(bool),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChangeError {
    #[error("there is no {what} named {name} at that time")]
    Missing { what: &'static str, name: String },
    #[error("there is already a pod named {0}; delete it first")]
    PodExists(Key),
    #[error("the autoscaler is already running")]
    Running,
    #[error("the autoscaler is not running")]
    NotRunning,
}

impl ChangeError {
    pub(super) fn missing(what: &'static str, name: &impl ToString) -> Self {
        Self::Missing { what, name: name.to_string() }
    }
}

impl<S: FnMut(Vec<Record>)> Simulator<S> {
    /// Makes a change now. The autoscaler hears of it in the next `run_until`.
    pub fn change(&mut self, change: Change) -> Result<(), ChangeError> {
        let Self { cluster, cloud, autoscaler, sink } = self;
        cluster.note(|| Fact::Changed(change.clone()));
        match change {
            Change::Workload(spec) => cluster.apply_workload(*spec),
            Change::Scale(id, replicas) => cluster.scale(&id, replicas)?,
            Change::Pod(name, spec) => cluster.create_bare_pod(name, *spec)?,
            Change::Object(id, Object::Budget(budget)) => cluster.apply_budget(id.key, *budget),
            Change::Object(id, object) => cluster.apply_object(id, object),
            Change::Delete(id) => cluster.delete(&id)?,
            Change::Ungate(id) => cluster.ungate(&id)?,
            Change::Node(name, edit) => cluster.edit_node(&name, edit)?,
            Change::Demand(demand) => cluster.demand(demand),
            Change::Adopt(Some(name), node) => cloud.group(&name)?.adopt(cluster, *node),
            Change::Adopt(None, node) => cluster.put_node(*node),
            Change::AtLeast(name, size) => cloud.group(&name)?.raise_to(cluster, size),
            Change::Habits(name, habits) => cloud.group(&name)?.take_up(*habits),
            Change::Group(spec) => cloud.found(cluster, *spec, 0),
            Change::Resize(name, target) => cloud.group(&name)?.resize(cluster, target),
            Change::FailGroup(name, fault) => cloud.group(&name)?.fail(fault),
            Change::RecoverGroup(name) => cloud.group(&name)?.recover(cluster),
            Change::Reclaim(name, count) => cloud.group(&name)?.reclaim(cluster, count),
            Change::Policy(policy) => autoscaler.set_policy(cluster, *policy),
            Change::Brake(brake) => autoscaler.set_brake(cluster, *brake),
            Change::Pause(span, pause) => {
                let mut brake = autoscaler.brake.clone();
                brake.pauses.push(Pause { until: cluster.agenda.now + span, ..*pause });
                autoscaler.set_brake(cluster, brake);
            }
            Change::Resume => autoscaler.set_brake(cluster, Brake { pauses: Vec::new(), ..autoscaler.brake.clone() }),
            Change::ClearBackoff(groups) => {
                let clearance = Some(Clearance { stamp: cluster.agenda.now.to_string().into(), groups });
                autoscaler.set_brake(cluster, Brake { clearance, ..autoscaler.brake.clone() });
            }
            Change::Favour(groups) => autoscaler.favourites = Some(groups),
            Change::Start => autoscaler.start(cluster)?,
            Change::StartForGood => {
                autoscaler.start(cluster)?;
                autoscaler.disk.segment = None;
            }
            Change::Stop => autoscaler.stop(cluster, sink)?,
            Change::Kill => autoscaler.kill(cluster)?,
            Change::RewindLog(by) => autoscaler.rewind_log(cluster, by)?,
            Change::FillDisk(room) => autoscaler.disk.full = Some(room),
            Change::FreeDisk => autoscaler.free_disk(cluster, sink),
            Change::Skew(skew) => autoscaler.set_skew(cluster, skew),
            Change::Watch(source, turn) => cluster.turn_watch(source, turn),
            Change::Snag(call, snag, times) => autoscaler.snags.lay(call, snag, times),
            Change::ClearSnags => autoscaler.snags = Default::default(),
        }
        cluster.settle();
        Ok(())
    }
}

impl Cluster {
    fn delete(&mut self, id: &ObjectId) -> Result<(), ChangeError> {
        match id.source {
            Source::Pods => self.delete_pod(self.pod_named(&id.key)?, None, None),
            _ if !self.objects.contains_key(id) => return Err(ChangeError::missing("such object", &id.key.name)),
            Source::Nodes => self.remove_node(&id.key.name),
            source => {
                self.drop_controller(id);
                if source == Source::Budgets {
                    self.drop_budget(&id.key);
                }
                self.remove_object(id);
            }
        }
        Ok(())
    }

    fn ungate(&mut self, id: &ObjectId) -> Result<(), ChangeError> {
        let pods = match id.source {
            Source::Pods => vec![self.pod_named(&id.key)?],
            _ => self.controllers.pods_of(id)?,
        };
        for uid in pods {
            self.update_pod(uid, |status| drop(status.unscheduled.take_if(|why| *why == Unscheduled::Gated)));
        }
        Ok(())
    }

    fn edit_node(&mut self, name: &Str, edit: NodeEdit) -> Result<(), ChangeError> {
        if !self.hosts.contains_key(name) {
            return Err(ChangeError::missing("node", name));
        }
        match edit {
            NodeEdit::Cordon(on) => self.update_node(name, |node| node.cordoned = on),
            NodeEdit::DisableScaleDown(on) => self.update_node(name, |node| node.scale_down_disabled = on),
            NodeEdit::DelayDeletion(on) => self.update_node(name, |node| node.delays_deletion = on),
            NodeEdit::Label(key, value) => self.update_node(name, |node| node.machine.labels.insert(key, value)),
            NodeEdit::Taint(taint) => {
                self.update_node(name, |node| node.machine.taints.push(taint));
                self.expel_intolerant(name);
            }
            NodeEdit::Untaint(key) => self.untaint(name, &key),
            NodeEdit::Reachable(true) => self.regain_contact(name),
            NodeEdit::Reachable(false) => self.lose_contact(name),
        }
        Ok(())
    }
}
