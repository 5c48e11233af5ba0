# For Enterprise Linux 9, with EPEL and CRB enabled, and for Fedora.
%{!?_unitdir:%global _unitdir %{_prefix}/lib/systemd/system}

Name:           jobwarden
Version:        0.1.0
Release:        1%{?dist}
Summary:        Guard and light scheduler for the jobs of a compute node
License:        MIT
Group:          System/Daemons
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  boost-devel
BuildRequires:  bpftool
BuildRequires:  clang
BuildRequires:  cmake >= 3.20
BuildRequires:  fmt-devel >= 8
BuildRequires:  gcc-c++
BuildRequires:  json-devel >= 3.11
BuildRequires:  ninja-build
BuildRequires:  pkgconfig(hwloc)
BuildRequires:  pkgconfig(libbpf)
BuildRequires:  pkgconfig(libsystemd)
BuildRequires:  pkgconfig(prometheus-cpp-pull)
BuildRequires:  pkgconfig(smartcols)
BuildRequires:  pkgconfig(sqlite3)
BuildRequires:  pkgconfig(tomlplusplus)
BuildRequires:  pkgconfig(zlib)
BuildRequires:  scdoc
BuildRequires:  systemd-rpm-macros
Requires:       %{name}-client = %{version}-%{release}
%{?systemd_ordering}

%description
Through eBPF, jobwarden sees a job that keeps more threads busy than it has
CPUs, outgrows its memory, or leaves processes behind. It warns, throttles or
kills, and tells the user why and what to change. It guards the jobs of Slurm,
LSF and PBS; alone on one node it is a scheduler itself.

This package holds the daemon. As installed, it only observes.

%package client
Summary:        The command that runs and explains jobs
Group:          System/Monitoring

%description client
agentctl explains why a job was killed and what to change, and is the front of
the jobwarden daemon. On a login node it needs no daemon.

%package monitoring
Summary:        Prometheus rules and Grafana dashboards for jobwarden
Group:          System/Monitoring
BuildArch:      noarch

%description monitoring
Recording rules, alerts, and dashboards of a cluster, a node, a job, and of
offenders and waste.

%prep
%setup -q

%build
%{?set_build_flags}
cmake -B build -G Ninja -DCMAKE_INSTALL_PREFIX=%{_prefix} -DCMAKE_INSTALL_LIBEXECDIR=%{_libexecdir} \
    -DJOBWARDEN_UNIT_DIR=%{_unitdir} -DBUILD_TESTING=OFF -DJOBWARDEN_WERROR=OFF
cmake --build build %{?_smp_mflags}

%install
DESTDIR=%{buildroot} cmake --install build
install -D -m 644 packaging/jobwarden.toml %{buildroot}%{_sysconfdir}/jobwarden/jobwarden.toml

# Only the daemon is restarted by an upgrade. The jobs' unit is never touched.
%if %{defined systemd_post}
%post
%systemd_post jobwarden.service

%preun
%systemd_preun jobwarden.service

%postun
%systemd_postun_with_restart jobwarden.service
%endif

%files
%dir %{_sysconfdir}/jobwarden
%config(noreplace) %{_sysconfdir}/jobwarden/jobwarden.toml
%{_bindir}/jobwarden
%{_libexecdir}/jobwarden/jobwarden-helper
%{_libexecdir}/jobwarden/jobwarden-launcher
%{_unitdir}/jobwarden.service
%{_unitdir}/jobwarden-jobs.service
%{_datadir}/jobwarden/jobwarden.toml
%{_datadir}/jobwarden/profiles
%{_datadir}/jobwarden/slurm-task-prolog.sh
%{_mandir}/man5/jobwarden.toml.5*
%{_mandir}/man8/jobwarden.8*

%files client
%license LICENSE
%{_bindir}/agentctl
%dir %{_libexecdir}/jobwarden
%{_libexecdir}/jobwarden/fronts
%dir %{_datadir}/jobwarden
%{_datadir}/jobwarden/manual
%{_datadir}/jobwarden/agent
%{_datadir}/bash-completion/completions/agentctl
%{_datadir}/zsh/site-functions/_agentctl
%{_mandir}/man1/agentctl.1*

%files monitoring
%license LICENSE
%dir %{_datadir}/jobwarden
%{_datadir}/jobwarden/grafana
%{_datadir}/jobwarden/prometheus

%changelog
* Fri Dec 25 2026 The jobwarden developers <jobwarden@example.org> - 0.1.0-1
- First release.
