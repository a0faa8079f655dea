//! The volume that holds a SQLite log.

use std::path::{Path, PathBuf};

fn folder(file: &Path) -> Option<PathBuf> {
    file.canonicalize().ok().or_else(|| std::path::absolute(file).ok()?.parent()?.canonicalize().ok())
}

pub fn capacity(file: &Path) -> Option<i64> {
    let volume = rustix::fs::statvfs(folder(file)?).ok()?;
    i64::try_from(volume.f_blocks.checked_mul(volume.f_frsize)?).ok().filter(|bytes| *bytes > 0)
}

/// Whether this is a pod, and the file goes when the pod does.
pub fn goes_with_the_pod(file: &Path) -> bool {
    let mounts =
        std::env::var_os("KUBERNETES_SERVICE_HOST").and_then(|_| std::fs::read_to_string("/proc/self/mountinfo").ok());
    mounts.zip(folder(file)).is_some_and(|(mounts, path)| is_ephemeral(&mounts, &path))
}

/// `mounts` is as in proc(5). Of those that hold the path, the deepest counts, and of equals the last.
fn is_ephemeral(mounts: &str, path: &Path) -> bool {
    let mounts = mounts.lines().filter_map(|line| {
        let (mount, file_system) = line.split_once(" - ")?;
        let mut fields = mount.split(' ').skip(3);
        let (source, point) = (fields.next()?, fields.next()?);
        path.starts_with(point).then_some((point.len(), source, file_system.split(' ').next()?))
    });
    mounts.max_by_key(|(depth, ..)| *depth).is_some_and(|(_, source, file_system)| {
        // The runtime keeps the volumes that an image declares in the container's own folder.
        let of_the_pod = ["kubernetes.io~empty-dir", "containers/"].iter().any(|sign| source.contains(sign));
        of_the_pod || ["overlay", "tmpfs"].contains(&file_system)
    })
}

#[test]
fn only_a_volume_of_its_own_outlives_the_pod() {
    let root = "1 0 0:50 / / ro - overlay overlay rw\n";
    for (mount, ephemeral) in [
        ("", true),
        ("2 1 8:1 /var/lib/kubelet/pods/1/volumes/kubernetes.io~empty-dir/log /data rw - ext4 /dev/sda1 rw", true),
        (
            "2 1 8:1 /var/lib/containerd/io.containerd.grpc.v1.cri/containers/1/volumes/2 /data rw - xfs /dev/sda1 rw",
            true,
        ),
        ("2 1 8:16 / /data-2 rw - ext4 /dev/sdb rw", true),
        ("2 1 8:16 / /data rw shared:5 - ext4 /dev/sdb rw", false),
        ("2 1 8:1 /opt/local-path-provisioner/pvc-1 /data rw - ext4 /dev/sda1 rw", false),
    ] {
        assert_eq!(is_ephemeral(&format!("{root}{mount}"), Path::new("/data/tidelog.db")), ephemeral, "{mount}");
    }
}
