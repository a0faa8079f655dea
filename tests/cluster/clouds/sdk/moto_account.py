"""Serves an AWS account with moto, which checks signatures and the rights that the manual lists.

It prints its address and a user's keys as a line of JSON. Then it answers each line with the group's instances.
"""

import json
import sys

import boto3
from moto import settings
from moto.server import ThreadedMotoServer

RIGHTS = [
    "autoscaling:DescribeAutoScalingGroups",
    "autoscaling:DescribeLaunchConfigurations",
    "autoscaling:DescribeScalingActivities",
    "autoscaling:SetDesiredCapacity",
    "autoscaling:TerminateInstanceInAutoScalingGroup",
    "ec2:DescribeInstanceTypes",
    "ec2:DescribeLaunchTemplateVersions",
]

server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
server.start()
origin = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
founder = boto3.Session("founder", "unchecked", region_name="us-east-1")
iam, ec2, scaling = (founder.client(name, endpoint_url=origin) for name in ("iam", "ec2", "autoscaling"))

iam.create_user(UserName="autoscaler")
policy = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": RIGHTS, "Resource": "*"}]}
iam.put_user_policy(UserName="autoscaler", PolicyName="scale", PolicyDocument=json.dumps(policy))
keys = iam.create_access_key(UserName="autoscaler")["AccessKey"]
data = {"ImageId": "ami-12c6146b", "InstanceType": "m5.xlarge"}
ec2.create_launch_template(LaunchTemplateName="nodes", LaunchTemplateData=data)
tags = {"scaled": "yes", "k8s.io/cluster-autoscaler/node-template/label/team": "data"}
scaling.create_auto_scaling_group(
    AutoScalingGroupName="nodes & more",
    LaunchTemplate={"LaunchTemplateName": "nodes", "Version": "$Latest"},
    MinSize=0,
    MaxSize=5,
    DesiredCapacity=0,
    AvailabilityZones=["us-east-1a"],
    Tags=[{"Key": key, "Value": value, "PropagateAtLaunch": False} for key, value in tags.items()],
)
settings.INITIAL_NO_AUTH_ACTION_COUNT = 0

user = boto3.Session(keys["AccessKeyId"], keys["SecretAccessKey"], region_name="us-east-1")
scaling = user.client("autoscaling", endpoint_url=origin)
print(json.dumps([origin, keys["AccessKeyId"], keys["SecretAccessKey"]]), flush=True)
for _ in sys.stdin:
    instances = scaling.describe_auto_scaling_groups()["AutoScalingGroups"][0]["Instances"]
    print(json.dumps({it["InstanceId"]: it["AvailabilityZone"] for it in instances}), flush=True)
