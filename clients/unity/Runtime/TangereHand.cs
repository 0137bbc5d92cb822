using UnityEngine;
using UnityEngine.Events;

namespace Tangere
{
    /// <summary>Makes this object, such as a VR controller, a hand in a scene.</summary>
    public sealed class TangereHand : MonoBehaviour
    {
        public TangereScene Scene;
        [Tooltip("The tool to hold. With none, the hand moves only what it grabs.")]
        public string Tool = "peg";
        [Tooltip("Absolute: the tool comes to the controller. Relative: it starts where it is.")]
        public Poses Poses = Poses.Relative;
        [Tooltip("Raised when what is held begins to touch something, as for a pulse.")]
        public UnityEvent Touched = new UnityEvent();

        Device device;
        bool hasStarted;

        /// <summary>While true, the controller moves without the tool.</summary>
        public bool Clutch { get; set; }
        /// <summary>For the tool's gripper, from 0 for closed to 1 for open.</summary>
        public float? Opening { get; set; }
        public Feedback Feedback { get; private set; }

        public void Grab(string body) => device?.Grab(body);

        public void Release() => device?.Release();

        // The first connection waits for Start, so that a script's Awake can give a token.
        void Start()
        {
            hasStarted = true;
            OnEnable();
        }

        void OnEnable()
        {
            if (!hasStarted) return;
            var attach = new Attach { Tool = Tool, Label = "Unity", Model = Model.Tracker, Poses = Poses };
            device = new Device(Scene.Server, attach, Convention.Unity);
        }

        void Update()
        {
            if (device == null) return;
            var at = Scene.transform.InverseTransformPoint(transform.position);
            var turn = Quaternion.Inverse(Scene.transform.rotation) * transform.rotation;
            var wasTouching = Feedback.Contacts > 0;
            Feedback = device.Update(new Frame(new Vector(at.x, at.y, at.z), turn.x, turn.y, turn.z, turn.w), Clutch, Opening);
            for (string line; (line = device.NextEvent()) != null;) Debug.Log($"Tangere: {line}", this);
            if (Feedback.Contacts > 0 && !wasTouching) Touched.Invoke();
        }

        void OnDisable()
        {
            device?.Dispose();
            device = null;
        }
    }
}
