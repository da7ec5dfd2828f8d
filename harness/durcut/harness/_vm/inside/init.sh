#!/busybox sh
# The guest's first process: mounts the read-only root, and hands over to the agent.
set -e
/busybox mkdir -p /bin /dev /root
/busybox --install -s /bin
mount -t devtmpfs none /dev

# A driver for a processor feature that is absent refuses to load, and is not needed.
for module in /*.ko*; do insmod "$module" 2>/dev/null || true; done
mount -t ext4 -o ro /dev/vda /root
mount -t ext4 -o ro /dev/vdb /root/usr/lib/modules
mount -t proc none /root/proc
mount -t sysfs none /root/sys
for folder in run tmp work; do mount -t tmpfs none "/root/$folder"; done
mkdir /dev/shm /root/run/bin
mount -t tmpfs none /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
mount --move /dev /root/dev
cp /agent.py /root/run
chroot /root /bin/busybox --install -s /run/bin

# BusyBox comes last, so that a package's own program wins.
export PATH=/usr/sbin:/usr/bin:/run/bin LC_ALL=C.UTF-8 DM_DISABLE_UDEV=1
exec /busybox switch_root /root /bin/sh -c '
    modprobe -qa virtio_console virtio_scsi sd_mod nvme xfs dm_mod
    python3 -I /run/agent.py'
