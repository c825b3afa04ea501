"""Runs the commands and probes of the Compose and Kubernetes files, on loopback and in a folder."""

import re
import ssl
import subprocess
import urllib.request

import yaml
from programs import BUILD, REPOSITORY, wait_for
from team import Nats, free_port

COMPOSE = REPOSITORY / "deploy/compose/compose.yaml"
KUBERNETES = REPOSITORY / "deploy/kubernetes"


class Container:
    """Moves a container's paths into the user's folder, and its ports to free ones on loopback."""

    def __init__(self, user):
        self.user = user
        self.ports = {}
        user.environment["PATH"] = f"{BUILD}/bin:/usr/bin:/bin:/usr/sbin"

    def port(self, number):
        return self.ports.setdefault(int(number), free_port())

    def moved(self, text):
        text = re.sub(r"/var/lib/|/etc/|/(?=data)", f"{self.user.folder}/", text)
        return re.sub(r"0\.0\.0\.0:(\d+)", lambda port: f"127.0.0.1:{self.port(port[1])}", text)

    def start(self, command, **variables):
        self.user.environment.update(variables)
        return self.user.start(*map(self.moved, command))

    def log_in(self, port, token):
        self.user.environment.update(
            ONED_ADDRESS=f"tls:localhost:{self.port(port)}",
            ONED_CERTIFICATE=self.moved("/var/lib/oned-access/certificate.pem"),
            ONED_TOKEN=token.strip(),
        )


def runs_a_queued_job(user):
    model = REPOSITORY / "docs/examples/fashion_cnn.tflite"
    step = f"[one-import-tflite]\ninput_path={model}\noutput_path=m.circle"
    user.write("job.cfg", f"[onecc]\none-import-tflite=True\n{step}")
    user.onecc("wait", user.json("submit", "job.cfg")["jobs"][0]["id"])
    return (user.folder / "m.circle").read_bytes()[4:8] == b"CIR0"


def test_the_compose_file_s_commands_make_a_farm(user):
    services = yaml.safe_load(COMPOSE.read_text())["services"]
    container, access = Container(user), user.folder / "oned-access"
    access.mkdir()
    assert container.moved(services["access"]["working_dir"]) == str(access)
    tokens = set()
    for _ in range(2):
        command = [word.replace("$$", "$") for word in services["access"]["command"]]
        subprocess.run(
            command, cwd=access, env=user.environment | {"HOSTS": "localhost"}, check=True
        )
        tokens.add((access / "admin.token").read_text())
    (token,) = tokens

    service = services["oned-1"]
    health = service["healthcheck"]["test"][1:]
    assert container.start(health).wait() == 75
    (user.folder / "oned").mkdir()
    container.start(service["command"], ONED_NATS=Nats(user).urls).expect("listening on")
    assert container.start(health).wait() == 0
    assert {int(port.rpartition(":")[2]) for port in service["ports"]} == container.ports.keys()
    container.log_in(7700, token)
    assert runs_a_queued_job(user)


def pod_of(name):
    documents = yaml.safe_load_all((KUBERNETES / name).read_text())
    (pods,) = (document for document in documents if document["kind"] == "StatefulSet")
    return pods["spec"]["template"]["spec"]["containers"][0]


def variables_of(pod, **given):
    for variable in pod["env"]:
        if "value" in variable:
            given[variable["name"]] = re.sub(
                r"\$\((\w+)\)", lambda m: given[m[1]], variable["value"]
            )
    return given


def passes(probe, port, context=None):
    url = f"{probe.get('scheme', 'HTTP').lower()}://localhost:{port}{probe['path']}"
    try:
        return urllib.request.urlopen(url, context=context).status == 200
    except OSError:
        return False


def probes_of(pod):
    ports = {port["name"]: port["containerPort"] for port in pod["ports"]}
    probes = [value["httpGet"] for key, value in pod.items() if key.endswith("Probe")]
    assert len(probes) >= 2
    return [(probe, ports[probe["port"]]) for probe in probes]


def test_the_kubernetes_files_commands_make_a_farm_that_passes_their_probes(user):
    nats, oned = pod_of("nats.yaml"), pod_of("oned.yaml")
    password = "1e5f"
    servers = [Container(user) for _ in range(3)]

    def on_loopback(text):
        def address(match):
            return f"127.0.0.1:{servers[int(match[1])].port(match[2])}"

        return re.sub(r"oned-nats-(\d)\.oned-nats:(\d+)", address, text)

    for index, server in enumerate(servers):
        text = on_loopback((KUBERNETES / "nats.conf").read_text()).replace("/data", f"/data{index}")
        text = re.sub(r"\bport: ", "listen: 0.0.0.0:", text).replace(
            "http_port: ", "http: 0.0.0.0:"
        )
        user.write("nats/nats.conf", server.moved(text))
        variables = variables_of(nats, POD_NAME=f"oned-nats-{index}", PASSWORD=password)
        server.start(nats["command"], **variables).expect("Server is ready")
    for probe, port in probes_of(nats):
        wait_for(lambda probe=probe, port=port: passes(probe, servers[0].port(port)))

    pod = Container(user)
    initial = ["oned", "--state_dir", user.folder / "oned-access", "--init", "localhost"]
    token = subprocess.check_output(initial, env=user.environment, text=True)
    user.write("oned/oned.cfg", pod.moved((KUBERNETES / "oned.cfg").read_text()))
    urls = on_loopback(variables_of(oned, PASSWORD=password)["ONED_NATS"])
    pod.start(oned["command"], ONED_NATS=urls).expect("listening on")
    assert {port["containerPort"] for port in oned["ports"]} == pod.ports.keys()
    trust = ssl.create_default_context(cafile=user.folder / "oned-access/certificate.pem")
    assert all(passes(probe, pod.port(port), trust) for probe, port in probes_of(oned))
    pod.log_in(7700, token)
    assert runs_a_queued_job(user)
