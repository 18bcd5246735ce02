"""Reading meshes, writing results and drawing them, beside stock DOLFINx and PyVista.

    ./run benchmark files [CELLS_PER_SIDE ...]

Each read runs in a new process that has imported DOLFINx, so it pays for its own libraries.
"""

import importlib
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from mpi4py import MPI

import sfem_dolfinx as sfem

from .timing import header, row

FORMATS = {
    "text-4.1.msh": {"MshFileVersion": 4.1, "Binary": 0},
    "binary-4.1.msh": {"MshFileVersion": 4.1, "Binary": 1},
    "text-2.2.msh": {"MshFileVersion": 2.2, "Binary": 0},
    "abaqus.inp": {},
}


def write_cube(folder, n):
    """6 n³ tetrahedra, with a group for the body and one for each face, in every format."""
    import dolfinx.io.gmsh
    import gmsh
    import meshio

    gmsh.initialize(readConfigFiles=False)
    gmsh.option.setNumber("General.Terminal", 0)
    model = gmsh.model
    model.occ.addBox(0, 0, 0, 1, 1, 1)
    model.occ.synchronize()
    for _, curve in model.getEntities(1):
        model.mesh.setTransfiniteCurve(curve, n + 1)
    for _, face in model.getEntities(2):
        model.mesh.setTransfiniteSurface(face)
        model.addPhysicalGroup(2, [face], face, f"face{face}")
    model.mesh.setTransfiniteVolume(1)
    model.addPhysicalGroup(3, [1], 7, "cube")
    model.mesh.generate(3)
    for name, options in FORMATS.items():
        for option, value in options.items():
            gmsh.option.setNumber(f"Mesh.{option}", value)
        gmsh.write(str(folder / name))
    whole = meshio.read(folder / "binary-4.1.msh", "gmsh")
    tags = {"tags": whole.cell_data["gmsh:physical"]}
    meshio.write_points_cells(folder / "vtk.vtu", whole.points, whole.cells, cell_data=tags)
    data = dolfinx.io.gmsh.model_to_mesh(model, MPI.COMM_SELF, 0)
    with dolfinx.io.XDMFFile(MPI.COMM_SELF, folder / "dolfinx.xdmf", "w") as file:
        file.write_mesh(data.mesh)
        file.write_meshtags(data.cell_tags, data.mesh.geometry)
        file.write_meshtags(data.facet_tags, data.mesh.geometry)


def megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def cost(job, clock=time.perf_counter):
    """Seconds, and the most memory in MB that `job` adds to this process."""
    Path("/proc/self/clear_refs").write_text("5")
    before, started = megabytes("VmRSS"), clock()
    job()
    return f"{clock() - started:.3f}", round(megabytes("VmHWM") - before)


def read(path, ours):
    import dolfinx

    def stock():
        if path.suffix == ".msh":
            importlib.import_module("dolfinx.io.gmsh").read_from_msh(str(path), MPI.COMM_SELF)
            return
        with dolfinx.io.XDMFFile(MPI.COMM_SELF, path, "r") as file:
            mesh = file.read_mesh(name="mesh")
            mesh.topology.create_entities(2)
            file.read_meshtags(mesh, "cell_tags")
            file.read_meshtags(mesh, "facet_tags")

    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Gmsh talks.
    seconds, memory = cost(lambda: sfem.read_mesh(path) if ours else stock())
    # Gmsh's own process ends before ours grows. Linux counts it as at least its parent's size.
    child = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss if path.suffix == ".msh" else 0
    return seconds, f"≤ {round(child / 1e3)}" if ours and child / 1e3 > memory else memory


def write_and_draw(folder):
    """Rows for one solution, with its stress recovered and every library already used once."""
    import dolfinx
    import pyvista

    model = sfem.Model(sfem.read_mesh(folder / "dolfinx.xdmf"), sfem.Elastic(E=1.0, nu=0.3))
    # Prescribing every node makes the solve, which is not timed here, trivial.
    model.fix(7, x=lambda x: np.sin(3 * x[1]) * x[2], y=0.0, z=lambda x: x[0] ** 2)
    solution = model.solve("fem", petsc_options={"ksp_type": "cg", "pc_type": "jacobi"})
    results = solution.gather()
    # What our files hold: displacement, stress and strain.
    functions = [solution.displacement, solution.stress, solution.stress.copy()]
    functions[2].name = "strain"

    def stock_write():
        with dolfinx.io.VTKFile(MPI.COMM_SELF, folder / "stock.pvd", "w") as file:
            file.write_function(functions)

    def stock_plot():
        grid = pyvista.UnstructuredGrid(*dolfinx.plot.vtk_mesh(functions[0].function_space))
        grid["u"] = np.linalg.norm(functions[0].x.array.reshape(-1, 3), axis=1)
        plotter = pyvista.Plotter(off_screen=True)
        plotter.add_mesh(grid)
        plotter.screenshot(folder / "stock.png")
        plotter.close()

    picture = folder / "ours.png"
    stock_plot()
    sfem.plot(results, screenshot=picture)
    pair = {"a": solution, "b": results}
    jobs = {
        "write .pvtu": (lambda: solution.write(folder / "ours.pvtu"), stock_write),
        "plot": (lambda: sfem.plot(solution, "displacement", screenshot=picture), stock_plot),
        "compare two": (lambda: sfem.compare(pair, screenshot=picture), None),
    }
    cpu = time.process_time  # The software renderer uses every core.
    return [
        (f"{name} (CPU time)", *cost(ours, cpu), *(cost(stock, cpu) if stock else ("", "")))
        for name, (ours, stock) in jobs.items()
    ]


def in_new_process(job, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def main():
    header("cells", "job", "seconds", "MB", "stock seconds", "stock MB")
    for n in map(int, sys.argv[1:] or (5, 20, 43)):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            in_new_process(write_cube, folder, n)
            for file in [*FORMATS, "vtk.vtu", "dolfinx.xdmf"]:
                has_peer = file.endswith((".msh", ".xdmf"))
                stock = in_new_process(read, folder / file, False) if has_peer else ("", "")
                row(6 * n**3, f"read {file}", *in_new_process(read, folder / file, True), *stock)
            for cells in in_new_process(write_and_draw, folder):
                row(6 * n**3, *cells)

    print()
    header("new process", "CPU seconds")
    ours = [f"from sfem_dolfinx import {name}" for name in ("read_mesh", "Model", "plot")]
    for line in ("import sfem_dolfinx", *ours, "import dolfinx.fem.petsc"):
        job = partial(subprocess.run, [sys.executable, "-c", line], check=True)
        row(
            f"`{line}`", cost(job, lambda: sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))[0]
        )
