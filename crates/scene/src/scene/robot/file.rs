//! Reads a URDF file, and checks that its links form one tree.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use tangere_engine::world::MAX_LINKS;

use super::urdf::{Joint, Link, Urdf};
use crate::import::{InputError, Problem, quoted, read_text, unknown};

const MAX_BYTES: u64 = 16 << 20;

pub(super) struct Description {
    robot: Urdf,
    root: usize,
    /// The joints' indices, parents first.
    order: Vec<usize>,
    /// For each link, the index of the first of those that it is fixed to.
    wholes: HashMap<String, usize>,
    pub(super) doubts: Vec<String>,
}

fn has_one_axis(joint: &Joint) -> bool {
    joint.free.len() == 1
}

impl Description {
    pub(super) fn read(path: &Path) -> Result<Self, InputError> {
        let text = read_text(path, MAX_BYTES)?;
        Self::parse(&text).map_err(|problem| problem.in_file(path))
    }

    pub(super) fn parse(text: &str) -> Result<Self, Problem> {
        let robot = Urdf::parse(text)?;
        if robot.links.is_empty() {
            return Err(Problem::new("has no link; check it with `check_urdf`"));
        }
        if robot.links.len().max(robot.joints.len()) > MAX_LINKS {
            let cause = format!("has over {MAX_LINKS} links; remove some");
            return Err(Problem::new(cause));
        }
        let mut description = Self {
            robot,
            root: 0,
            order: Vec::new(),
            wholes: HashMap::new(),
            doubts: Vec::new(),
        };
        description.span().map_err(Problem::new)?;
        description.drop_stray_mimics();
        Ok(description)
    }

    fn span(&mut self) -> Result<(), String> {
        let (links, joints) = (&self.robot.links, &self.robot.joints);
        let names = || links.iter().map(|link| link.name.as_str());
        let mut children = HashSet::new();
        for joint in joints {
            let of_joint = |cause| format!("joint {}: {cause}", quoted(&joint.name));
            let ends = [&joint.parent, &joint.child];
            if let Some(stray) = ends
                .into_iter()
                .find(|end| !names().any(|name| name == *end))
            {
                return Err(of_joint(unknown("link", stray, names())));
            }
            if !children.insert(joint.child.as_str()) {
                return Err(of_joint(
                    "its child has another parent; close loops with a [[joint]] in the scene"
                        .into(),
                ));
            }
        }
        self.root = names()
            .position(|name| !children.contains(name))
            .unwrap_or(0);
        self.wholes.insert(links[self.root].name.clone(), self.root);
        let mut reached = vec![&links[self.root].name];
        while let Some(parent) = reached.pop() {
            for (index, joint) in joints
                .iter()
                .enumerate()
                .filter(|it| it.1.parent == *parent)
            {
                let own = names().position(|name| name == joint.child).unwrap_or(0);
                let whole = if joint.free.is_empty() {
                    self.wholes[parent]
                } else {
                    own
                };
                if self.wholes.insert(joint.child.clone(), whole).is_some() {
                    return Err(format!(
                        "joint {} closes a loop; do that with a [[joint]] in the scene",
                        quoted(&joint.name)
                    ));
                }
                self.order.push(index);
                reached.push(&joint.child);
            }
        }
        match names().find(|name| !self.wholes.contains_key(*name)) {
            Some(loose) => Err(format!(
                "no joint leads from {} to link {}; join or remove it",
                quoted(self.root()),
                quoted(loose)
            )),
            None => Ok(()),
        }
    }

    /// Published robots have these, and ROS lets them pass.
    fn drop_stray_mimics(&mut self) {
        let leaders = self.robot.joints.iter().filter(|it| has_one_axis(it));
        let leaders = Vec::from_iter(leaders.map(|it| it.name.clone()));
        for joint in &mut self.robot.joints {
            if let Some(mimic) = joint.mimic.take_if(|it| !leaders.contains(&it.joint)) {
                let cause = unknown("joint", &mimic.joint, leaders.iter().map(String::as_str));
                let name = quoted(&joint.name);
                (self.doubts).push(format!(
                    "joint {name} moves by itself, since it mimics an {cause}"
                ));
            }
        }
    }

    pub(super) fn root(&self) -> &str {
        &self.robot.links[self.root].name
    }

    pub(super) fn links(&self) -> &[Link] {
        &self.robot.links
    }

    /// Parents first.
    pub(super) fn joints(&self) -> impl Iterator<Item = &Joint> {
        self.order.iter().map(|&index| &self.robot.joints[index])
    }

    /// The joints that have one axis and mimic no other, in the file's order.
    pub(super) fn driven(&self) -> impl Iterator<Item = &Joint> {
        self.robot
            .joints
            .iter()
            .filter(|it| has_one_axis(it) && it.mimic.is_none())
    }

    /// Adds the positions of the mimics, which may follow each other, to those of the driven joints.
    pub(super) fn mimic<'a>(&'a self, positions: &mut HashMap<&'a str, f64>) {
        let mimics = self.robot.joints.iter().filter(|it| has_one_axis(it));
        let mimics =
            Vec::from_iter(mimics.filter_map(|it| Some((it.name.as_str(), it.mimic.as_ref()?))));
        for &(name, mimic) in mimics.iter().cycle().take(mimics.len().pow(2)) {
            let leader = positions.get(mimic.joint.as_str()).unwrap_or(&0.0);
            positions.insert(name, leader * mimic.multiplier + mimic.offset);
        }
    }

    fn whole(&self, link: &str) -> impl Iterator<Item = &Link> {
        let whole = self.wholes[link];
        self.robot
            .links
            .iter()
            .filter(move |it| self.wholes[&it.name] == whole)
    }

    /// Whether a link is the first of those fixed together, and none of them has a mass or a surface.
    pub(super) fn is_massless(&self, link: &Link) -> bool {
        self.robot.links[self.wholes[&link.name]].name == link.name
            && self
                .whole(&link.name)
                .all(|it| it.inertial.mass == 0.0 && it.collision.is_empty())
    }

    /// The links with surfaces that joints connect only through links with none.
    pub(super) fn neighbours(&self) -> Vec<[&str; 2]> {
        let solid =
            |link: &str| Vec::from_iter(self.whole(link).filter(|it| !it.collision.is_empty()));
        let parent = |link: &str| {
            let first = &self.robot.links[self.wholes[link]].name;
            self.joints()
                .find(|it| it.child == *first)
                .map(|it| it.parent.as_str())
        };
        let mut pairs = Vec::new();
        for link in self.links().iter().filter(|it| !it.collision.is_empty()) {
            // The world spares jointed links itself, but does not know static ones to be fixed together.
            let ancestors = std::iter::successors(parent(&link.name), |it| parent(it));
            let nearest = ancestors.enumerate().find(|(_, it)| !solid(it).is_empty());
            let unspared = |&(steps, it): &(usize, &str)| steps > 0 || self.wholes[it] == self.root;
            let others = nearest
                .filter(unspared)
                .map_or(Vec::new(), |(_, it)| solid(it));
            pairs.extend(
                others
                    .into_iter()
                    .map(|other| [other.name.as_str(), link.name.as_str()]),
            );
        }
        pairs
    }
}
