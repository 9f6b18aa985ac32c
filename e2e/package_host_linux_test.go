package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

// packageHost is a throwaway copy of this machine: an overlay of its root, in a mount namespace of its
// own. Every change goes to memory, and ends with the process that holds the namespace. Its folder is that root.
type packageHost struct {
	*folder
	holder string
}

// The copy has a /run of its own, so it cannot reach the machine's systemd. It seems to have one, whose
// systemctl only notes its arguments, and it has no policy against starting services.
const packageHostSetup = `
mount -t tmpfs tmpfs "$1"
cd "$1"
mkdir upper work root
mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work overlay root
cd root
mount -t proc proc proc
for folder in dev run tmp; do mount -t tmpfs -o mode=755 tmpfs $folder; done
chmod 1777 tmp
for device in null urandom; do touch dev/$device; mount --bind /dev/$device dev/$device; done
exec chroot . sh -ec '
  mkdir -p /run/systemd/system
  rm -f /usr/bin/systemctl /usr/sbin/policy-rc.d
  printf "#!/bin/sh\necho \"\$*\" >>/run/systemctl.log\n" >/usr/bin/systemctl
  chmod 755 /usr/bin/systemctl
  echo ready
  exec cat'
`

func newPackageHost(t *testing.T) *packageHost {
	if os.Geteuid() != 0 {
		kafkatest.Skip(t, "root, to install packages in a private copy of this machine")
	}
	for _, program := range []string{"unshare", "nsenter", "setpriv", "useradd", "systemd-analyze"} {
		kafkatest.Program(t, program)
	}
	holder := exec.Command("unshare", "--mount", "--propagation", "private", "sh", "-ec", packageHostSetup, "sh", t.TempDir())
	var complaints output
	holder.Stderr = &complaints
	hold, err := holder.StdinPipe()
	must(t, err)
	answer, err := holder.StdoutPipe()
	must(t, err)
	must(t, holder.Start())
	if _, err := fmt.Fscanln(answer, new(string)); err != nil {
		kafkatest.Skip(t, fmt.Sprintf("a mount namespace with an overlay of / (%v: %s)", holder.Wait(), &complaints))
	}
	t.Cleanup(func() {
		must(t, hold.Close())
		must(t, holder.Wait())
	})
	pid := strconv.Itoa(holder.Process.Pid)
	h := &packageHost{&folder{t: t, dir: "/proc/" + pid + "/root"}, pid}
	if h.has("/usr/bin/millrace") || h.has("/etc/millrace") || h.has("/var/lib/millrace") {
		kafkatest.Skip(t, "a machine on which Millrace is not installed")
	}
	return h
}

// inside prepares a command on the host, with no environment but a PATH.
func (h *packageHost) inside(args ...string) *process {
	p := &process{t: h.t, ended: make(chan struct{})}
	p.cmd = exec.Command("nsenter", append([]string{"--target", h.holder, "--mount", "--root", "--wd", "--"}, args...)...)
	p.cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	return p
}

// do runs a command that must succeed, and returns its output.
func (h *packageHost) do(args ...string) string {
	h.t.Helper()
	return h.inside(args...).run(0).stdout.String()
}

// receive copies the one file that matches a pattern to the host, and returns its path there.
func (h *packageHost) receive(pattern string) string {
	h.t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) != 1 {
		h.t.Fatalf("%s matches %q: %v", pattern, paths, err)
	}
	content, err := os.ReadFile(paths[0])
	must(h.t, err)
	path := "/tmp/" + filepath.Base(paths[0])
	h.write(path, string(content))
	return path
}

func (h *packageHost) has(path string) bool {
	_, err := os.Lstat(h.path(path))
	return err == nil
}

func (h *packageHost) wantFiles(exist bool, paths ...string) {
	h.t.Helper()
	for _, path := range paths {
		if h.has(path) != exist {
			h.t.Errorf("%s: want exists = %t", path, exist)
		}
	}
}

// wantSystemctl checks what was done to the services since it was last called.
func (h *packageHost) wantSystemctl(want ...string) {
	h.t.Helper()
	h.append("/run/systemctl.log", "")
	calls := wholeLines(h.read("/run/systemctl.log"))
	h.write("/run/systemctl.log", "")
	if !strings.Contains(strings.Join(calls, "\n"), "daemon-reload") {
		h.t.Errorf("systemd was not told of the changed units: %q", calls)
	}
	wantLines(h.t, slices.DeleteFunc(calls, func(call string) bool { return strings.Contains(call, "daemon-reload") }), want...)
}

// packageService runs an installed unit's commands as systemd would, but for the sandbox: with its user,
// capabilities and environment, and a socket for notifications.
type packageService struct {
	*process
	host  *packageHost
	unit  serviceUnit
	heard output
	seen  int
}

func (h *packageHost) startService(name, instance string) *packageService {
	h.t.Helper()
	s := &packageService{host: h, unit: parseServiceUnit(strings.ReplaceAll(h.read("/usr/lib/systemd/system/"+name), "%i", instance))}
	path := "/run/" + unique("notify")
	socket, err := net.ListenPacket("unixgram", h.path(path))
	must(h.t, err)
	h.t.Cleanup(func() { _ = socket.Close() })
	must(h.t, os.Chmod(h.path(path), 0o666))
	go func() {
		for message := make([]byte, 4096); ; {
			n, _, err := socket.ReadFrom(message)
			if err != nil {
				return
			}
			fmt.Fprintf(&s.heard, "%s\n", message[:n])
		}
	}()
	s.process = s.command(s.unit["ExecStart"][0])
	s.cmd.Env = append(s.cmd.Env, "NOTIFY_SOCKET="+path, "WATCHDOG_USEC=1000000")
	s.start()
	s.expect("READY=1")
	return s
}

// command has a shell split the line, which for these units comes to the same as systemd's rules.
func (s *packageService) command(line string) *process {
	capabilities := "-all"
	for name := range strings.FieldsSeq(strings.Join(s.unit["AmbientCapabilities"], " ")) {
		capabilities += ",+" + strings.ToLower(strings.TrimPrefix(name, "CAP_"))
	}
	p := s.host.inside("setpriv", "--reuid", s.unit["User"][0], "--regid", s.unit["Group"][0], "--init-groups", "--no-new-privs",
		"--inh-caps", capabilities, "--ambient-caps", capabilities, "sh", "-c", "exec "+line)
	p.cmd.Env = append(p.cmd.Env, s.unit["Environment"]...)
	if file := strings.TrimPrefix(s.unit["EnvironmentFile"][0], "-"); s.host.has(file) {
		for name, values := range parseServiceUnit(s.host.read(file)) {
			p.cmd.Env = append(p.cmd.Env, name+"="+values[0])
		}
	}
	return p
}

// expect waits for notifications, each after the one before.
func (s *packageService) expect(texts ...string) {
	s.t.Helper()
	for _, text := range texts {
		eventually(s.t, "the notification "+text, func() bool { return strings.Contains(s.heard.String()[s.seen:], text) })
		s.seen += strings.Index(s.heard.String()[s.seen:], text) + len(text)
	}
}

// reload runs the commands of ExecReload in turn, and returns the complaints of one that fails.
func (s *packageService) reload() error {
	for _, line := range s.unit["ExecReload"] {
		p := s.command(line)
		p.cmd.Env = append(p.cmd.Env, fmt.Sprint("MAINPID=", s.cmd.Process.Pid))
		if err := p.cmd.Run(); err != nil {
			return fmt.Errorf("%w: %s", err, &p.stderr)
		}
	}
	s.expect("RELOADING=1\nMONOTONIC_USEC=", "READY=1")
	return nil
}

func (s *packageService) shutDown() {
	s.t.Helper()
	s.terminate()
	s.expect("STOPPING=1")
}
