//! What a shape offers.

use serde::Deserialize;

use super::{Kind, Oci};
use crate::{
    cloud::template::{GIB, Hardware, NVIDIA_GPU, Template, unusable},
    model::*,
};

/// A shape as it is listed, or what a pool chooses of a flexible one.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Shape {
    shape: String,
    ocpus: Option<f64>,
    vcpus: Option<f64>,
    #[serde(rename = "memoryInGBs")]
    memory_gib: Option<f64>,
    gpus: u32,
}

pub struct Launch<'a> {
    pub pool: &'a str,
    pub compartment: &'a str,
    pub shape: &'a str,
    pub chosen: Shape,
    pub availability_domain: &'a str,
}

impl Oci {
    pub(super) async fn blueprint(&self, launch: Launch<'_>) -> Result<Template, Fault> {
        let Launch { pool, compartment, shape, chosen, availability_domain } = launch;
        let is_whole =
            chosen.ocpus.or(chosen.vcpus).is_some() && chosen.memory_gib.is_some() && !shape.contains(".GPU");
        let listed = if is_whole { Shape::default() } else { self.shape(compartment, shape).await? };
        let is_arm = shape.split('.').any(|part| part.strip_prefix('A').is_some_and(|rest| rest.parse::<u8>().is_ok()));
        let threads = if shape.contains(".A1.") { 1.0 } else { 2.0 };
        let ocpus = chosen.ocpus.or(chosen.vcpus.map(|vcpus| vcpus / threads)).or(listed.ocpus);
        let memory_gib = chosen.memory_gib.or_else(|| Some(listed.memory_gib? / listed.ocpus? * ocpus?));
        let (ocpus, memory_gib) =
            ocpus.zip(memory_gib).ok_or_else(|| unusable(format!("the shape {shape} has no size")))?;
        let (millicores, memory) = ((ocpus * threads * 1e3) as i64, (memory_gib * GIB as f64) as i64);
        let mut template = Template::new(&Hardware { millicores, memory, gpus: listed.gpus.into(), is_arm });
        let zone = availability_domain.rsplit(':').next().unwrap_or_default();
        template.identify(shape, pool.split('.').nth(3).unwrap_or_default(), zone);
        if listed.gpus > 0 {
            template.taint(NVIDIA_GPU, "", "NoSchedule")?;
        }
        Ok(template)
    }

    async fn shape(&self, compartment: &str, name: &str) -> Result<Shape, Fault> {
        let request = self.get(Kind::InstancePool, "ListShapes", &["shapes"]).query("compartmentId", compartment);
        let shapes = self.shapes.get(compartment, self.all(request)).await?;
        shapes
            .into_iter()
            .find(|shape| shape.shape == name)
            .ok_or_else(|| unusable(format!("the shape {name} is not listed")))
    }
}
