package machine

import (
	"testing"
	"testing/fstest"
)

func TestContainerLimits(t *testing.T) {
	host := Limits{CPUs: 64, Memory: 1 << 40}
	for want, files := range map[Limits]map[string]string{
		{1.5, 2048}: {"proc/self/cgroup": "0::/pod/c\n", "sys/fs/cgroup/pod/c/cpu.max": "150000 100000\n", "sys/fs/cgroup/pod/memory.max": "2048\n"},
		{2, 4096}: {
			"proc/self/cgroup": "3:cpu,cpuacct:/\n4:memory:/\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "4096",
			"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "200", "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100",
		},
		{3, 600}: {
			"proc/self/cgroup": "3:cpuacct,cpu:/\n0::/\n", "sys/fs/cgroup/memory.high": "1000", "sys/fs/cgroup/memory.stat": "anon 400\nfile 500\n",
			"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "300", "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100",
		},
		host: {"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "max 100000\n", "sys/fs/cgroup/memory.max": "max\n"},
	} {
		root := fstest.MapFS{}
		for name, text := range files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := withinCgroup(host, root); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
